//! The calls that take paths, and directory listings.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::task::Poll;

use fusee::fs;

use crate::runtimes::kind_of;
use crate::{occupy_pool, poll_once, run, runtime};

#[test]
fn files_and_directories_come_and_go() {
    run(async {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        assert_eq!(
            kind_of(fs::create_dir(at("a/b")).await),
            ErrorKind::NotFound
        );
        fs::create_dir_all(at("a/b")).await.unwrap();
        fs::write(at("a/one"), b"\xff\x00").await.unwrap();
        // Under Wine, std says that it copied nothing.
        let length = std::fs::copy(at("a/one"), at("a/two")).unwrap();
        std::fs::remove_file(at("a/two")).unwrap();
        assert_eq!(fs::copy(at("a/one"), at("a/two")).await.unwrap(), length);
        fs::rename(at("a/two"), at("three")).await.unwrap();
        fs::hard_link(at("three"), at("four")).await.unwrap();
        fs::remove_file(at("three")).await.unwrap();

        assert_eq!(fs::read(at("four")).await.unwrap(), b"\xff\x00");
        assert_eq!(
            kind_of(fs::read_to_string(at("four")).await),
            ErrorKind::InvalidData
        );
        assert!(!fs::try_exists(at("a/two")).await.unwrap());
        fs::remove_dir(at("a/b")).await.unwrap();
        assert!(fs::remove_dir(at("a")).await.is_err());
        fs::remove_dir_all(at("a")).await.unwrap();
        assert!(!at("a").exists());
    });
}

#[cfg(unix)]
#[test]
fn links_and_permissions() {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    run(async {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        let mode_of =
            async |name| fs::metadata(at(name)).await.unwrap().permissions().mode() & 0o777;
        fs::symlink("target", at("link")).await.unwrap();
        assert!(!fs::try_exists(at("link")).await.unwrap());
        assert!(fs::symlink_metadata(at("link")).await.unwrap().is_symlink());
        assert_eq!(
            fs::read_link(at("link")).await.unwrap().as_os_str(),
            "target"
        );

        let mut options = fs::OpenOptions::new();
        let file = options
            .write(true)
            .create(true)
            .mode(0o600)
            .open(at("target"))
            .await
            .unwrap();
        assert_eq!(mode_of("link").await, 0o600);
        assert!(
            options
                .custom_flags(libc::O_NOFOLLOW)
                .open(at("link"))
                .await
                .is_err()
        );
        assert!(
            fs::canonicalize(at("link"))
                .await
                .unwrap()
                .ends_with("target")
        );
        file.set_permissions(Permissions::from_mode(0o640))
            .await
            .unwrap();
        assert_eq!(mode_of("target").await, 0o640);
        fs::set_permissions(at("target"), Permissions::from_mode(0o400))
            .await
            .unwrap();
        assert_eq!(mode_of("target").await, 0o400);
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(at("x/y"))
            .await
            .unwrap();
        assert_eq!(mode_of("x").await, 0o700);
    });
}

#[test]
fn a_listing_gives_each_entry_once_however_often_it_is_cancelled() {
    run(async {
        for size in [0, 1, 128, 300] {
            let root = tempfile::tempdir().unwrap();
            let mut unseen: BTreeSet<_> =
                (0..size).map(|n| root.path().join(n.to_string())).collect();
            unseen
                .iter()
                .for_each(|path| std::fs::write(path, "abc").unwrap());

            let mut listing = fs::read_dir(&root).await.unwrap();
            loop {
                let busy = occupy_pool();
                let attempt = poll_once(listing.next_entry());
                drop(busy);
                let next = match attempt {
                    Poll::Ready(next) => next,
                    Poll::Pending => listing.next_entry().await,
                };
                let Some(entry) = next.unwrap() else { break };
                assert!(unseen.remove(&entry.path()));
                assert!(entry.path().ends_with(entry.file_name()));
                assert!(entry.file_type().await.unwrap().is_file());
                assert_eq!(entry.metadata().await.unwrap().len(), 3);
            }
            assert!(unseen.is_empty());
            assert!(listing.next_entry().await.unwrap().is_none());
        }
    });
}

#[test]
fn a_call_on_a_runtime_that_is_gone_says_so() {
    let gone = runtime().handle().clone();
    let _entered = gone.enter();
    let Poll::Ready(Err(error)) = poll_once(fs::metadata(".")) else {
        panic!("the call must fail at once");
    };
    assert!(
        error.to_string().contains("background task failed"),
        "{error}"
    );
}
