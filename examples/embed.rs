//! Drives a runtime from a host's 60 Hz loop, on the host's own thread.
//!
//!     cargo run --example embed
//!
//! The host draws each frame and lends the runtime the time until the next. Tasks run only inside
//! `turn`, so they share the host's state with no lock. A host that waits in `poll(2)` or the like
//! can watch a `Runtime`'s descriptor instead, and call `turn(Duration::ZERO)`.

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fusee::runtime::LocalRuntime;
use fusee::task::spawn_blocking;
use fusee::time::interval;

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);
const TRACK: usize = 40;

/// Loads a level without holding up a frame, and then walks across it.
async fn play(position: Rc<Cell<Option<usize>>>) -> io::Result<()> {
    spawn_blocking(|| std::thread::sleep(Duration::from_millis(300))).await?;
    let mut steps = interval(Duration::from_millis(25));
    for step in 0..TRACK {
        steps.tick().await;
        position.set(Some(step));
    }
    Ok(())
}

fn draw(frame: u32, position: Option<usize>) {
    match position {
        None => println!("frame {frame:2}  loading"),
        Some(step) => println!("frame {frame:2}  |{:TRACK$}|", ".".repeat(step) + "@"),
    }
}

fn main() -> io::Result<()> {
    let runtime = LocalRuntime::new()?;
    let position = Rc::new(Cell::new(None));
    let game = runtime.spawn_local(play(position.clone()));

    let (start, mut frames) = (Instant::now(), 0);
    while !game.is_finished() {
        if frames % 6 == 0 {
            draw(frames, position.get());
        }
        frames += 1;
        let next_frame = start + FRAME * frames;
        // At least one turn, even after a frame that ran over.
        loop {
            runtime.turn(next_frame.saturating_duration_since(Instant::now()));
            if Instant::now() >= next_frame {
                break;
            }
        }
    }
    println!("{frames} frames in {:.2?}", start.elapsed());
    runtime.block_on(game)?
}
