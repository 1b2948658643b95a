//! One scene, with the sides that hold it.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{Aabb, Indexing};
use pleach_benches::report::Time;
use pleach_benches::seeded;

use crate::race::timed;
use crate::rows::Row;
use crate::scenes::{Building, Layout, Model};
use crate::sides::{Peer, Setting, Side, Subject, World};
use crate::table::{self, Timing};
use crate::{Flags, chosen, name_of};

/// How many frames of churn age a scene.
const AGEING_FRAMES: usize = 400;

/// Names a side of a stage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entrant {
    Indexed,
    /// pleach with its index off.
    Scan,
    /// An index into the stage's peers.
    Peer(usize),
}

pub(crate) struct Stage<'a> {
    pub(crate) flags: &'a Flags,
    pub(crate) layout: Layout,
    pub(crate) model: Model,
    /// Where the parts were when the peers were given them.
    pub(crate) world: Rc<World>,
    /// The box around all of those.
    pub(crate) bounds: Aabb,
    pub(crate) indexed: Subject,
    /// Present if it stands in for the peers, or if a row times pleach without its index.
    pub(crate) scan: Option<Subject>,
    pub(crate) settings: Vec<Setting>,
    /// One for each setting.
    pub(crate) peers: Vec<Box<dyn Peer>>,
}

impl<'a> Stage<'a> {
    /// Builds the sides that `rows` need.
    pub(crate) fn new(
        layout: Layout,
        building: &Building,
        rows: &[Row],
        flags: &'a Flags,
    ) -> Result<Self> {
        let mut settings = chosen(&flags.peers);
        let has_peers = !flags.scan && !layout.is_hostile();
        settings.retain(|&setting| has_peers && rows.iter().any(|row| row.admits(setting)));

        let mut model = layout.generate(building, flags.nodes);
        let mut indexed = Subject::new(&model, Indexing::Always)?;
        let is_alone = |row: &Row| !settings.iter().any(|&setting| row.admits(setting));
        let mut scan = (rows
            .iter()
            .any(|row| is_alone(row) || matches!(row, Row::PairsCold | Row::Upkeep)))
        .then(|| Subject::new(&model, Indexing::Never))
        .transpose()?;
        if flags.aged && layout != Layout::Mesh {
            age(&mut model, &mut indexed, scan.as_mut())?;
        }
        ensure!(indexed.scene().is_indexed(), "pleach has built no index");

        let world = Rc::new(indexed.world(&model));
        let bounds = world.boxes.iter().copied().reduce(Aabb::union);
        let peers = settings.iter().map(|peer| peer.enter(Rc::clone(&world)));
        Ok(Self {
            peers: peers.collect(),
            bounds: bounds.expect("a scene has parts"),
            flags,
            layout,
            model,
            world,
            indexed,
            scan,
            settings,
        })
    }

    /// Gives the peers that can follow moves the scene as it is now, and drops the others.
    pub(crate) fn renew_peers(&mut self) {
        self.world = Rc::new(self.indexed.world(&self.model));
        self.settings.retain(|setting| setting.is_dynamic());
        let peers = self
            .settings
            .iter()
            .map(|peer| peer.enter(Rc::clone(&self.world)));
        self.peers = peers.collect();
    }

    /// The sides of a row, with pleach first. Without peers, the scan is the other.
    pub(crate) fn entrants(&self, row: Row) -> Vec<Entrant> {
        let peers = (0..self.peers.len()).filter(|&peer| row.admits(self.settings[peer]));
        let scan = (peers.clone().count() == 0).then_some(Entrant::Scan);
        let others = peers.map(Entrant::Peer).chain(scan);
        [Entrant::Indexed].into_iter().chain(others).collect()
    }

    pub(crate) fn side(&mut self, entrant: Entrant) -> &mut dyn Side {
        match entrant {
            Entrant::Indexed => &mut self.indexed,
            Entrant::Scan => self.scan.as_mut().expect("the stage has a scan"),
            Entrant::Peer(peer) => &mut *self.peers[peer],
        }
    }

    pub(crate) fn name(&self, entrant: Entrant) -> String {
        match entrant {
            Entrant::Indexed => "pleach".to_owned(),
            Entrant::Scan => "index off".to_owned(),
            Entrant::Peer(peer) => name_of(&self.settings[peer]),
        }
    }

    pub(crate) fn rounds_or(&self, default: usize) -> usize {
        self.flags.rounds.map_or(default, |rounds| rounds.get())
    }

    /// Prints a row. `times` has one for each entrant.
    pub(crate) fn report(&self, row: Row, entrants: &[Entrant], times: &[Duration], note: &str) {
        let timings = entrants.iter().zip(times).map(|(&entrant, &time)| Timing {
            side: self.name(entrant),
            time,
        });
        table::print_row(
            &name_of(&self.layout),
            &name_of(&row),
            timings.collect(),
            note,
        );
    }
}

/// Churns a scene, and prints what its updates took.
fn age(model: &mut Model, indexed: &mut Subject, scan: Option<&mut Subject>) -> Result<()> {
    let random = &mut seeded("ageing");
    let mut subjects: Vec<_> = [indexed].into_iter().chain(scan).collect();
    let mut times = vec![Vec::new(); subjects.len()];
    for _ in 0..AGEING_FRAMES {
        let edits = model.churn(random);
        for (subject, times) in subjects.iter_mut().zip(&mut times) {
            subject.apply(model, &edits)?;
            times.push(timed(|| subject.update()));
        }
    }
    for (index, mut times) in ["on", "off"].into_iter().zip(times) {
        times.sort_unstable();
        let [median, worst] = [AGEING_FRAMES / 2, AGEING_FRAMES - 1].map(|i| Time(times[i]));
        println!("ageing, index {index}: the median update took {median}, and the worst {worst}");
    }
    Ok(())
}
