//! Waits for a change to a few named files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(100);

pub struct Changes {
    _watcher: RecommendedWatcher,
    events: mpsc::Receiver<notify::Result<notify::Event>>,
    places: BTreeSet<PathBuf>,
}

impl Changes {
    /// A folder stands for the files directly in it. None where the system cannot watch.
    pub fn to(places: &[PathBuf]) -> Option<Self> {
        let places: BTreeSet<_> = places.iter().filter_map(|place| place.canonicalize().ok()).collect();
        let (sender, events) = mpsc::channel();
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(sender, config).ok()?;
        // A file is replaced by renaming, which only its folder sees.
        let folders: BTreeSet<&Path> = places
            .iter()
            .filter_map(|place| if place.is_dir() { Some(&**place) } else { place.parent() })
            .collect();
        folders.into_iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive)).ok()?;
        Some(Self { _watcher: watcher, events, places })
    }

    /// False if no more will come.
    pub fn wait(&self) -> bool {
        let is_ours = |path: &PathBuf| path.ancestors().take(2).any(|place| self.places.contains(place));
        let has_come = self.events.iter().flatten().any(|event| event.paths.iter().any(is_ours));
        std::thread::sleep(SETTLE);
        self.events.try_iter().for_each(drop);
        has_come
    }
}
