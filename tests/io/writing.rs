//! The writing extensions, and numbers in both directions.

use bytes::Buf;

use crate::*;

#[test]
fn whole_buffers_survive_any_splitting() {
    for_each_seed(|rng| {
        let (first, second) = (prose(rng), prose(rng));
        let mut writer = Writer::rough(rng);
        let mut chunks = Buf::chain(first.as_bytes(), second.as_bytes());
        finish(writer.write_all_buf(&mut chunks)).unwrap();
        finish(writer.write_all(first.as_bytes())).unwrap();
        assert_eq!(writer.bytes, format!("{first}{second}{first}").as_bytes());
    });
}

#[test]
fn a_cancelled_buffer_holds_what_was_not_written() {
    let mut writer = Writer::new([Pass(2), Wait]);
    let mut rest = &b"abcde"[..];
    cancel(writer.write_all_buf(&mut rest));
    assert_eq!((&writer.bytes[..], rest), (&b"ab"[..], &b"cde"[..]));
}

#[test]
fn a_vectored_writer_gets_all_chunks_at_once() {
    for (is_vectored, expected) in [(true, 4), (false, 2)] {
        let mut writer = Writer::new([]);
        writer.is_vectored = is_vectored;
        let mut chunks = Buf::chain(&b"ab"[..], &b"cd"[..]);
        assert_eq!(finish(writer.write_buf(&mut chunks)).unwrap(), expected);
        assert_eq!(chunks.remaining(), 4 - expected);
    }
}

#[test]
fn a_writer_that_takes_nothing_is_an_error() {
    let full = || Writer::new([Pass(0)]);
    let results = [
        finish(full().write_all(b"a")),
        finish(full().write_u8(1)),
        finish(full().write_all_buf(&mut &b"a"[..])),
    ];
    assert_eq!(results.map(kind_of), [ErrorKind::WriteZero; 3]);
}

#[test]
fn numbers_have_their_byte_order() {
    macro_rules! check {
        ($encode:ident: $($number:ty, $write:ident, $read:ident;)+) => {$(
            let number = <$number>::MAX / 7 as $number;
            let one_at_a_time = [Pass(1), Wait, Fail(ErrorKind::Interrupted)].repeat(16);
            let mut writer = Writer::new(one_at_a_time.clone());
            finish(writer.$write(number)).unwrap();
            assert_eq!(writer.bytes, number.$encode());
            assert_eq!(finish(Reader::new(writer.bytes, one_at_a_time).$read()).unwrap(), number);
        )+};
    }
    check!(to_be_bytes:
        u8, write_u8, read_u8; i8, write_i8, read_i8;
        u16, write_u16, read_u16; i16, write_i16, read_i16;
        u32, write_u32, read_u32; i32, write_i32, read_i32;
        u64, write_u64, read_u64; i64, write_i64, read_i64;
        u128, write_u128, read_u128; i128, write_i128, read_i128;
        f32, write_f32, read_f32; f64, write_f64, read_f64;
    );
    check!(to_le_bytes:
        u16, write_u16_le, read_u16_le; i16, write_i16_le, read_i16_le;
        u32, write_u32_le, read_u32_le; i32, write_i32_le, read_i32_le;
        u64, write_u64_le, read_u64_le; i64, write_i64_le, read_i64_le;
        u128, write_u128_le, read_u128_le; i128, write_i128_le, read_i128_le;
        f32, write_f32_le, read_f32_le; f64, write_f64_le, read_f64_le;
    );
}
