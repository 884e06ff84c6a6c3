//! [`BufStream`].

use std::pin::Pin;

use pin_project_lite::pin_project;

use super::{BufReader, BufWriter};
use crate::io::forward::{forward_buf_read, forward_read, forward_seek, forward_write};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};

pin_project! {
    /// A [`BufReader`] and a [`BufWriter`] on one stream. Dropping it loses both buffers.
    #[derive(Debug)]
    pub struct BufStream<RW> {
        #[pin]
        layers: BufReader<BufWriter<RW>>,
    }
}

impl<RW: AsyncRead + AsyncWrite> BufStream<RW> {
    /// Gives `stream` two buffers of 8 KiB.
    pub fn new(stream: RW) -> BufStream<RW> {
        BufReader::new(BufWriter::new(stream)).into()
    }

    /// Gives `stream` two buffers of these sizes.
    ///
    /// # Panics
    ///
    /// If `reader_capacity` is 0.
    #[track_caller]
    pub fn with_capacity(
        reader_capacity: usize,
        writer_capacity: usize,
        stream: RW,
    ) -> BufStream<RW> {
        let writer = BufWriter::with_capacity(writer_capacity, stream);
        BufReader::with_capacity(reader_capacity, writer).into()
    }

    /// The stream.
    pub fn get_ref(&self) -> &RW {
        self.layers.get_ref().get_ref()
    }

    /// The stream. I/O that is done through it bypasses the buffers.
    pub fn get_mut(&mut self) -> &mut RW {
        self.layers.get_mut().get_mut()
    }

    /// The stream, pinned. I/O that is done through it bypasses the buffers.
    pub fn get_pin_mut(self: Pin<&mut Self>) -> Pin<&mut RW> {
        self.project().layers.get_pin_mut().get_pin_mut()
    }

    /// Gives the stream back. The bytes in both buffers are lost.
    pub fn into_inner(self) -> RW {
        self.layers.into_inner().into_inner()
    }
}

impl<RW> From<BufReader<BufWriter<RW>>> for BufStream<RW> {
    fn from(layers: BufReader<BufWriter<RW>>) -> Self {
        BufStream { layers }
    }
}

impl<RW> From<BufWriter<BufReader<RW>>> for BufStream<RW> {
    fn from(writer: BufWriter<BufReader<RW>>) -> Self {
        let (reader, buffer_writes) = writer.unwrap();
        reader.map(buffer_writes).into()
    }
}

impl<RW: AsyncRead + AsyncWrite> AsyncRead for BufStream<RW> {
    forward_read!(this => this.project().layers);
}

impl<RW: AsyncRead + AsyncWrite> AsyncBufRead for BufStream<RW> {
    forward_buf_read!(this => this.project().layers);
}

impl<RW: AsyncRead + AsyncWrite> AsyncWrite for BufStream<RW> {
    forward_write!(this => this.project().layers, this.layers.is_write_vectored());
}

/// Passes on what was written, and then seeks as a [`BufReader`] does.
impl<RW: AsyncRead + AsyncWrite + AsyncSeek> AsyncSeek for BufStream<RW> {
    forward_seek!(this => this.project().layers);
}
