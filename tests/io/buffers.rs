//! `BufReader`, `BufWriter` and `BufStream`.

use std::io::{Cursor, IoSlice, SeekFrom};
use std::pin::Pin;

use fusee::io::{AsyncSeek, BufReader, BufStream, BufWriter};

use crate::*;

/// Seeks at random, some of them before the start, and must agree with `model`.
fn seek_both(
    stream: &mut (impl AsyncSeek + Unpin),
    model: &mut Cursor<Vec<u8>>,
    rng: &mut fastrand::Rng,
) {
    let position = match rng.u8(..4) {
        0 => SeekFrom::Start(rng.u64(..120)),
        1 => SeekFrom::End(rng.i64(-150..5)),
        2 => SeekFrom::Current(rng.i64(-30..30)),
        _ => SeekFrom::Current(i64::MIN),
    };
    let expected = std::io::Seek::seek(model, position).ok();
    assert_eq!(finish(stream.seek(position)).ok(), expected);
}

#[test]
fn a_reader_seeks_as_if_it_had_no_buffer() {
    for_each_seed(|rng| {
        let mut model = Cursor::new((0..100).collect::<Vec<u8>>());
        let mut reader = BufReader::with_capacity(rng.usize(1..20), model.clone());
        for _ in 0..50 {
            seek_both(&mut reader, &mut model, rng);
            let (mut ours, mut expected, len) = (Vec::new(), Vec::new(), rng.u64(..25));
            finish((&mut reader).take(len).read_to_end(&mut ours)).unwrap();
            finish((&mut model).take(len).read_to_end(&mut expected)).unwrap();
            assert_eq!(ours, expected);
        }
    });
}

#[test]
fn a_stream_writes_and_seeks_as_if_it_had_no_buffers() {
    for_each_seed(|rng| {
        let mut model = Cursor::new(Vec::new());
        let mut stream = BufStream::with_capacity(8, rng.usize(..20), model.clone());
        for byte in 0..50 {
            let bytes = vec![byte; rng.usize(1..25)];
            finish(stream.write_all(&bytes)).unwrap();
            finish(model.write_all(&bytes)).unwrap();
            seek_both(&mut stream, &mut model, rng);
        }
        assert_eq!(stream.into_inner(), model);
    });
}

#[test]
fn a_read_after_an_abandoned_seek_is_not_served_from_the_old_position() {
    let mut reader = BufReader::new(Cursor::new(b"abcd"));
    assert_eq!(finish(reader.read_u8()).unwrap(), b'a');
    Pin::new(&mut reader).start_seek(SeekFrom::End(-1)).unwrap();
    assert_eq!(finish(reader.fill_buf()).unwrap(), b"d");
}

#[test]
fn a_writer_keeps_the_order_of_any_writes() {
    for_each_seed(|rng| {
        let capacity = rng.usize(..50);
        let mut writer = BufWriter::with_capacity(capacity, Writer::rough(rng));
        let mut accepted = Vec::<u8>::new();
        for byte in 0..60 {
            let parts = [0, 1, 2].map(|part| vec![3 * byte + part; rng.usize(..20)]);
            let (joined, slices) = (
                parts.concat(),
                parts.each_ref().map(|part| IoSlice::new(part)),
            );
            let written = if rng.bool() {
                finish(writer.write(&joined))
            } else {
                finish(writer.write_vectored(&slices))
            };
            assert!(!matches!(written, Ok(0)) || joined.is_empty());
            accepted.extend(&joined[..written.unwrap_or(0)]);
            assert_eq!(
                [&writer.get_ref().bytes, writer.buffer()].concat(),
                accepted
            );
            assert!(writer.buffer().len() <= capacity);
        }
        finish(writer.shutdown()).unwrap();
        assert_eq!(writer.get_ref().bytes, accepted);
        assert!(writer.get_ref().is_shut_down);
    });
}

#[test]
fn a_failed_or_cancelled_flush_loses_and_repeats_nothing() {
    let steps = [Pass(1), Wait, Pass(1), Fail(ErrorKind::TimedOut), Pass(0)];
    let mut writer = BufWriter::new(Writer::new(steps));
    finish(writer.write_all(b"abcd")).unwrap();
    cancel(writer.flush());
    assert_eq!(kind_of(finish(writer.flush())), ErrorKind::TimedOut);
    assert_eq!(kind_of(finish(writer.flush())), ErrorKind::WriteZero);
    finish(writer.flush()).unwrap();
    assert_eq!(writer.get_ref().bytes, b"abcd");
    assert_eq!(writer.get_ref().flushed, 4);
}

#[test]
fn a_stream_made_of_two_buffers_keeps_what_both_hold() {
    let mut layers = BufWriter::new(BufReader::new(io::join(&b"ab"[..], Vec::new())));
    finish(layers.read_u8()).unwrap();
    finish(layers.write_u8(b'c')).unwrap();
    let mut stream = BufStream::from(layers);
    assert_eq!(finish(stream.read_u8()).unwrap(), b'b');
    finish(stream.flush()).unwrap();
    assert_eq!(stream.get_ref().writer(), b"c");
}

#[test]
fn a_buffer_of_no_bytes_is_refused() {
    assert_panics_here("at least one", || BufReader::with_capacity(0, io::empty()));
    assert_panics_here("at least one", || {
        BufStream::with_capacity(0, 1, io::empty())
    });
    assert_panics_here("at least one", || io::duplex(0));
    let (mut a, mut b) = io::duplex(1);
    assert_panics_here("at least one", || {
        io::copy_bidirectional_with_sizes(&mut a, &mut b, 1, 0)
    });
}
