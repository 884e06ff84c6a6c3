//! Other async channels behind the workloads' traits.

use adapters::adapt_channel;

adapt_channel! {
    Kanal, kanal::bounded_async,
    kanal::AsyncSender { send, |sender: &kanal::AsyncSender<T>, m| sender.as_sync().send(m) },
    kanal::AsyncReceiver { recv }
}

adapt_channel! {
    Flume, flume::bounded,
    flume::Sender { send_async, flume::Sender::send },
    flume::Receiver { recv_async }
}

adapt_channel! {
    Tachyonix, tachyonix::channel,
    tachyonix::Sender { send },
    tachyonix::Receiver { recv }
}

adapt_channel! {
    AsyncChannel, async_channel::bounded,
    async_channel::Sender { send, async_channel::Sender::send_blocking },
    async_channel::Receiver { recv }
}
