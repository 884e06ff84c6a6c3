//! `ReadBuf`, and the reading extensions.

use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::Context;

use bytes::BufMut;
use fusee::io::{AsyncRead, BufReader, ReadBuf};

use crate::*;

#[test]
fn a_read_buf_tracks_what_is_filled_and_initialized() {
    let mut memory = [MaybeUninit::uninit(); 8];
    let mut buf = ReadBuf::uninit(&mut memory);
    buf.put_slice(b"ab");
    buf.initialize_unfilled_to(2)[0] = b'c';
    buf.advance(1);
    assert_eq!(
        (buf.filled(), buf.initialized()),
        (&b"abc"[..], &b"abc\0"[..])
    );
    assert_eq!(buf.take(99).capacity(), 5);
    assert_eq!(buf.take(3).initialized(), [0]);

    buf.put_u16(0x6465);
    buf.clear();
    buf.set_filled(5);
    assert_eq!(buf.filled(), b"abcde");

    assert_panics_here("initialized", || buf.advance(1));
    assert_panics_here("initialized", || buf.advance(usize::MAX));
    assert_panics_here("room", || buf.put_slice(b"four"));
    assert_panics_here("room", || buf.initialize_unfilled_to(usize::MAX).len());
}

/// Claims to have filled its buffer, by putting another in its place.
struct Impostor;

impl AsyncRead for Impostor {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        *buf = ReadBuf::new(vec![0; buf.capacity()].leak());
        buf.advance(1);
        Poll::Ready(Ok(()))
    }
}

#[test]
fn a_replaced_read_buf_never_passes_for_initialized_memory() {
    let refused = |read: fn(&mut Vec<u8>) -> io::Result<usize>| {
        std::panic::catch_unwind(|| read(&mut Vec::with_capacity(64))).is_err()
    };
    assert!(refused(|buf| finish(Impostor.read_buf(buf))));
    assert!(refused(|buf| finish(Impostor.read_to_end(buf))));
    assert!(refused(|buf| finish(
        Impostor.take(1).read(&mut [0, buf.len() as u8])
    )));
}

#[test]
fn a_replacement_that_starts_where_an_empty_read_buf_does_is_refused() {
    struct Neighbour(&'static mut [u8]);

    impl AsyncRead for Neighbour {
        fn poll_read(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
            buf: &mut ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            *buf = ReadBuf::new(std::mem::take(&mut self.0));
            buf.advance(1);
            Poll::Ready(Ok(()))
        }
    }

    let read = || {
        let (empty, neighbour) = vec![0; 8].leak().split_at_mut(0);
        finish(Neighbour(neighbour).take(1).read(empty))
    };
    assert!(std::panic::catch_unwind(read).is_err());
}

#[test]
fn whole_streams_survive_any_splitting() {
    for_each_seed(|rng| {
        let text = prose(rng);

        let mut exact = vec![0; text.len()];
        finish(Reader::rough(&text, rng).read_exact(&mut exact)).unwrap();
        assert_eq!(exact, text.as_bytes());

        let mut bytes = Vec::with_capacity(rng.usize(..2000));
        bytes.push(b'>');
        let len = finish(Reader::rough(&text, rng).read_to_end(&mut bytes));
        assert_eq!((len.unwrap(), &bytes[1..]), (text.len(), text.as_bytes()));

        let before = ">".repeat(rng.usize(..2));
        let mut string = before.clone();
        let len = finish(Reader::rough(&text, rng).read_to_string(&mut string));
        assert_eq!((len.unwrap(), string), (text.len(), before + &text));
    });
}

#[test]
fn lines_and_segments_are_the_standard_librarys() {
    for_each_seed(|rng| {
        let text = prose(rng);
        let mut open = || BufReader::with_capacity(rng.usize(1..64), Reader::rough(&text, rng));

        let mut lines = open().lines();
        let ours = std::iter::from_fn(|| finish(lines.next_line()).unwrap());
        assert!(ours.eq(std::io::BufRead::lines(text.as_bytes()).map(Result::unwrap)));

        let mut segments = open().split(b'\r');
        let ours = std::iter::from_fn(|| finish(segments.next_segment()).unwrap());
        assert!(ours.eq(std::io::BufRead::split(text.as_bytes(), b'\r').map(Result::unwrap)));

        let (mut by_line, mut by_byte) = (open(), open());
        let (mut line, mut all, mut bytes) = (String::new(), String::new(), Vec::new());
        let mut appending = open();
        for expected in text.split_inclusive('\n').chain([""]) {
            line.clear();
            let lengths = [
                finish(by_line.read_line(&mut line)),
                finish(appending.read_line(&mut all)),
                finish(by_byte.read_until(b'\n', &mut bytes)),
            ];
            assert_eq!(lengths.map(Result::unwrap), [expected.len(); 3]);
            assert_eq!(line, expected);
        }
        assert_eq!((&all, &bytes[..]), (&text, text.as_bytes()));
    });
}

#[test]
fn a_cancelled_or_failed_line_is_carried_on() {
    let steps = [Pass(1), Wait, Pass(1), Fail(ErrorKind::TimedOut)];
    let mut lines = BufReader::new(Reader::new("aé\nb", steps)).lines();
    cancel(lines.next_line());
    assert_eq!(kind_of(finish(lines.next_line())), ErrorKind::TimedOut);
    assert_eq!(finish(lines.next_line()).unwrap().unwrap(), "aé");

    let mut bytes = Vec::new();
    let mut reader = BufReader::new(Reader::new("ab\nc", [Pass(1), Wait]));
    cancel(reader.read_until(b'\n', &mut bytes));
    assert_eq!(finish(reader.read_until(b'\n', &mut bytes)).unwrap(), 2);
    assert_eq!(bytes, b"ab\n");
}

#[test]
fn bad_text_leaves_the_string_as_it_was() {
    for before in ["", "é"] {
        let mut string = before.to_owned();
        let by_line = finish((&b"ok\xa9\n"[..]).read_line(&mut string));
        let whole = finish((&b"ok\xa9\n"[..]).read_to_string(&mut string));
        for error in [by_line.unwrap_err(), whole.unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::InvalidData);
            let cause = error.downcast::<std::str::Utf8Error>().unwrap();
            assert_eq!(cause.valid_up_to(), before.len() + 2);
        }
        cancel(BufReader::new(Reader::new("ab", [Pass(1), Wait])).read_line(&mut string));
        assert_eq!(string, before);
    }

    let mut lines = b"\xff\nnext".lines();
    assert_eq!(kind_of(finish(lines.next_line())), ErrorKind::InvalidData);
    assert_eq!(finish(lines.next_line()).unwrap().unwrap(), "next");
}

#[test]
fn an_early_end_is_an_error() {
    let error = finish((&b"ab"[..]).read_exact(&mut [0; 3])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    assert_eq!(error.to_string(), "early eof");
    assert_eq!(kind_of(finish((&b"ab"[..]).read_u32())), error.kind());
}

#[test]
fn reading_to_the_end_keeps_a_vector_that_fits_and_zeroes_each_byte_once() {
    let bytes = vec![7; 100_000];
    let mut reader = Reader::new(&bytes, [Pass(10), Wait].repeat(10_000));
    let mut fitting = Vec::with_capacity(bytes.len());
    finish(reader.read_to_end(&mut fitting)).unwrap();
    assert_eq!((fitting.capacity(), &fitting), (bytes.len(), &bytes));
    assert!(reader.zeroed < 2 * bytes.len(), "{}", reader.zeroed);
}

#[test]
fn chains_and_limits_end_where_they_should() {
    for_each_seed(|rng| {
        let (first, second, limit) = (prose(rng), prose(rng), rng.usize(..1500));
        let whole = [first.as_bytes(), second.as_bytes()].concat();
        let mut open = || {
            let [first, second] = [&first, &second].map(|text| Reader::rough(text, rng));
            let chain = BufReader::new(first).chain(BufReader::new(second));
            chain.take(limit as u64)
        };

        let (mut read, mut buffered) = (Vec::new(), Vec::new());
        let mut limited = open();
        finish(limited.read_to_end(&mut read)).unwrap();
        finish(open().read_until(0, &mut buffered)).unwrap();
        assert_eq!(read, whole[..limit.min(whole.len())]);
        assert_eq!(read, buffered);
        assert_eq!(limited.limit(), (limit - read.len()) as u64);
    });

    let mut chain = (&b"a"[..]).chain(&b"b"[..]);
    assert_eq!(finish(chain.read(&mut [])).unwrap(), 0);
    assert_eq!(finish(chain.read_u8()).unwrap(), b'a');
}
