//! `block_in_place` against the pool thread that comes for the worker.

use super::{Rig, config, race_is_over, set_up, spawn_here};
use crate::engine::modelling::{Gate, check_closely, spawn};
use crate::engine::scheduler::block_in_place;

/// One worker, and an idle thread in the pool, which so has no need to start a real one.
fn rig_with_spare_thread() -> Rig {
    let mut rig = Rig::parked(config(Some(1)));
    set_up(|| {
        let scheduler = rig.scheduler.clone();
        let run = move || {
            let run_job = |job| scheduler.run_job(job);
            scheduler.pool.serve(false, &scheduler, run_job);
        };
        rig.workers.push(spawn(run));
        rig.wait_for_parked(1);
    });
    rig
}

#[test]
fn the_worker_goes_back_to_its_thread_or_on_to_another() {
    check_closely(3, || {
        let rig = rig_with_spare_thread();
        let (arrival, meeting) = Gate::pair();
        let task = async {
            block_in_place(|| {});
            spawn_here(async move {
                race_is_over();
                arrival.open();
            });
        };
        set_up(|| rig.run(task));
        meeting.wait();
        rig.finish();
    });
}
