//! `copy` and its kin.

use std::time::Duration;

use fusee::io::{BufReader, BufWriter};
use fusee::time::timeout;

use crate::*;

#[test]
fn a_copy_is_whole_and_flushed_and_reads_the_end_once() {
    for_each_seed(|rng| {
        let text = prose(rng).repeat(rng.usize(1..30));
        for is_buffered in [false, true] {
            let (mut reader, mut writer) = (Reader::rough(&text, rng), Writer::rough(rng));
            let copied = if is_buffered {
                finish(io::copy_buf(&mut BufReader::new(&mut reader), &mut writer))
            } else {
                finish(io::copy(&mut reader, &mut writer))
            };
            assert_eq!(copied.unwrap(), text.len() as u64);
            assert_eq!(writer.bytes, text.as_bytes());
            assert_eq!((writer.flushed, reader.ends), (text.len(), 1));
            assert!(!writer.is_shut_down);
        }
    });
}

#[test]
fn a_copy_flushes_before_it_waits_for_its_reader() {
    let mut writer = BufWriter::new(Vec::new());
    cancel(io::copy(
        &mut Reader::new("ab", [Pass(1), Wait]),
        &mut writer,
    ));
    assert_eq!(writer.get_ref(), b"a");
}

#[test]
fn a_copy_reads_on_while_its_writer_waits() {
    let (mut reader, mut writer) = (Reader::new("abcd", [Pass(1); 4]), Writer::new([Wait]));
    finish(io::copy(&mut reader, &mut writer)).unwrap();
    assert_eq!((&writer.bytes[..], writer.writes), (&b"abcd"[..], 1));
}

#[test]
fn a_cancelled_buffered_copy_loses_nothing() {
    let (mut reader, mut writer) = (&b"abcd"[..], Writer::new([Pass(1), Wait]));
    cancel(io::copy_buf(&mut reader, &mut writer));
    assert_eq!((&writer.bytes[..], reader), (&b"a"[..], &b"bcd"[..]));
}

#[test]
fn the_first_error_ends_a_copy() {
    let copy = |read, write| {
        let (mut reader, mut writer) = (Reader::new("a", [read]), Writer::new([write]));
        kind_of(finish(io::copy(&mut reader, &mut writer)))
    };
    assert_eq!(
        copy(Fail(ErrorKind::TimedOut), Pass(1)),
        ErrorKind::TimedOut
    );
    assert_eq!(
        copy(Pass(1), Fail(ErrorKind::BrokenPipe)),
        ErrorKind::BrokenPipe
    );
    assert_eq!(copy(Pass(1), Pass(0)), ErrorKind::WriteZero);
}

#[test]
fn one_direction_goes_on_after_the_other_has_ended() {
    let (mut peer, mut a) = io::duplex(8);
    let mut b = io::join(&b"early"[..], Writer::new([]));
    let (copied, ()) = finish(async {
        fusee::join!(io::copy_bidirectional(&mut a, &mut b), async {
            assert_eq!(peer.read_to_end(&mut Vec::new()).await.unwrap(), 5);
            peer.write_all(b"and a late answer").await.unwrap();
            peer.shutdown().await.unwrap();
        })
    });
    assert_eq!(copied.unwrap(), (17, 5));
    assert!(b.writer().is_shut_down);
}

#[fusee::test]
async fn a_flood_in_one_direction_leaves_time_for_the_other_and_for_a_timeout() {
    for floods_first in [true, false] {
        let mut flood = io::join(io::repeat(0), Vec::new());
        let mut quiet = io::join(&b"heard"[..], io::sink());
        let copy = async {
            match floods_first {
                true => io::copy_bidirectional(&mut flood, &mut quiet).await,
                false => io::copy_bidirectional(&mut quiet, &mut flood).await,
            }
        };
        let two_more_polls = async {
            for _ in 0..2 {
                fusee::task::yield_now().await;
            }
        };
        fusee::select! {
            biased;
            _ = copy => unreachable!(),
            () = two_more_polls => assert_eq!(flood.writer(), b"heard"),
        }
    }

    let (mut endless, mut sink) = (io::repeat(0), io::sink());
    let copy = io::copy(&mut endless, &mut sink);
    assert!(timeout(Duration::from_millis(1), copy).await.is_err());
}
