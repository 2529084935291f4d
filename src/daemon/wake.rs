//! What ends the daemon's sleep early: file events, which are only hints, and signals.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Thread},
    time::Duration,
};

use anyhow::Result;
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::opencode::Stamp;

const PILE_UP: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Flag(Arc<AtomicBool>);

impl Flag {
    pub fn take(&self) -> bool {
        self.0.swap(false, Ordering::SeqCst)
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Only the first of many wakes the sleeper. The rest, one for each page that is written, are then left to
    /// pile up for a moment, as the system merges them.
    fn raiser(&self, sleeper: Thread) -> impl Fn() + Send + use<> {
        let flag = self.0.clone();
        move || {
            if !flag.swap(true, Ordering::SeqCst) {
                sleeper.unpark();
                thread::sleep(PILE_UP);
            }
        }
    }
}

#[derive(Default)]
pub struct Wake {
    /// A file was written to.
    pub written: Flag,
    /// A file came or went.
    pub rearranged: Flag,
    pub reload: Flag,
    pub stop: Flag,
    /// Whether commits come with an event. On macOS, Windows and network drives they may not.
    pub is_reliable: bool,
    events: Option<RecommendedWatcher>,
    /// The folders being watched, and which they were when that began.
    watched: Vec<(PathBuf, Stamp)>,
}

impl Wake {
    /// Wakes the calling thread.
    pub fn new() -> Result<Self> {
        let mut wake = Self::default();
        wake.listen_for_signals()?;
        let (written, rearranged) =
            (wake.written.raiser(thread::current()), wake.rearranged.raiser(thread::current()));
        let on_event = move |event: notify::Result<notify::Event>| match event {
            // Our own reads touch these.
            Ok(event)
                if !event.paths.is_empty()
                    && event.paths.iter().all(|it| it.to_string_lossy().ends_with("-shm")) => {}
            Ok(event) if matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_))) => {}
            Ok(event) if matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any)) => {
                written();
            }
            _ => rearranged(),
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        wake.events = RecommendedWatcher::new(on_event, config).map_err(|error| without_events(&error)).ok();
        wake.is_reliable = cfg!(target_os = "linux") && wake.events.is_some();
        Ok(wake)
    }

    #[cfg(unix)]
    fn listen_for_signals(&self) -> Result<()> {
        use signal_hook::{consts::SIGHUP, iterator::Signals};
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
        let (reload, stop) = (self.reload.raiser(thread::current()), self.stop.raiser(thread::current()));
        thread::spawn(move || {
            signals.forever().for_each(|signal| if signal == SIGHUP { reload() } else { stop() });
        });
        Ok(())
    }

    /// These are seen at the next tick.
    #[cfg(not(unix))]
    fn listen_for_signals(&self) -> Result<()> {
        for signal in [SIGTERM, SIGINT] {
            signal_hook::flag::register(signal, self.stop.0.clone())?;
        }
        Ok(())
    }

    /// Watches those of `folders` that exist, again if one has been made anew.
    pub fn watch(&mut self, folders: Vec<PathBuf>) {
        let Some(events) = &mut self.events else { return };
        let identify = |folder: PathBuf| Some((folder.clone(), Stamp::of_file(&folder).ok()?));
        let wanted: Vec<_> = folders.into_iter().filter_map(identify).collect();
        for (folder, _) in self.watched.iter().filter(|watched| !wanted.contains(watched)) {
            let _ = events.unwatch(folder);
        }
        for (folder, _) in wanted.iter().filter(|wanted| !self.watched.contains(wanted)) {
            if let Err(error) = events.watch(folder, RecursiveMode::NonRecursive) {
                without_events(&error);
                self.is_reliable = false;
            }
        }
        self.watched = wanted;
    }

    pub fn sleep(&self, at_most: Duration) {
        thread::park_timeout(at_most);
    }
}

fn without_events(error: &notify::Error) {
    tracing::warn!(
        "cannot watch for file events ({error}), so a new turn may be noticed up to a second late; \
         on Linux, raise fs.inotify.max_user_instances and fs.inotify.max_user_watches"
    );
}
