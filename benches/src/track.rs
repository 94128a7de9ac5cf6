//! Servers on which workloads take turns, and the processor time that each costs them.

use harness::{Client, Server, ServerBuilder};

use crate::run::{in_turn, processor_seconds, progress};
use crate::samples::Samples;
use crate::wire::{Batch, Wire};
use crate::workload::{Scripts, Way, Work, Workload};

/// A rewrite's fork would land in whichever round happened to cross the threshold.
pub const AOF: &str = "appendonly yes\nauto-aof-rewrite-percentage 0";

pub struct Track {
    pub primary: Server,
    pub replica: Option<Server>,
    pub client: Client,
    pub wire: Wire,
    pub scripts: Scripts,
}

impl Track {
    pub fn alone(builder: ServerBuilder) -> Self {
        let primary = builder.start();
        let mut client = primary.client();
        Self { scripts: Scripts::load(&mut client), client, wire: Wire::to(&primary), primary, replica: None }
    }

    /// A primary and a replica, both with the AOF.
    pub fn replicated(builder: ServerBuilder) -> Self {
        // On a busy machine a long wait belongs in the figures, not in an error.
        let builder = builder.set(AOF).set("seckill.wait-timeout 60000");
        let track = Self::alone(builder.clone());
        let replica = builder.set(format!("replicaof 127.0.0.1 {}", track.primary.port())).start();
        track.primary.wait_for_replica(&replica);
        Self { replica: Some(replica), ..track }
    }

    pub fn workload(&self, work: Work, way: Way, steps: usize) -> Option<Workload> {
        Workload::new(work, way, steps, &self.scripts)
    }

    pub fn prepare(&mut self, workload: &Workload) {
        workload.prepare(&mut self.client);
        self.wait_for_replica();
    }

    pub fn send(&mut self, pipelines: &[Batch]) {
        pipelines.iter().for_each(|pipeline| self.wire.exchange(pipeline));
    }

    pub fn wait_for_replica(&self) {
        self.replica.iter().for_each(|replica| self.primary.wait_for_replica(replica));
    }

    pub fn verify(&mut self, workload: &Workload) {
        workload.verify(&mut self.client);
        self.wait_for_replica();
        self.replica.iter().for_each(|replica| workload.verify(&mut replica.client()));
    }

    /// Gives the nanoseconds for each step, of the primary and of the replica if there is one.
    pub fn time(&mut self, workload: &Workload, pipelines: &[Batch]) -> (f64, Option<f64>) {
        self.prepare(workload);
        let (mut primary, replica) = (self.primary.client(), self.replica.as_ref().map(Server::client));
        let mut primary_seconds = 0.0;
        let mut work = || {
            primary_seconds = processor_seconds(&mut primary, || self.send(pipelines));
            self.wait_for_replica();
        };
        let replica_seconds = match replica {
            Some(mut replica) => Some(processor_seconds(&mut replica, work)),
            None => {
                work();
                None
            }
        };
        self.verify(workload);
        let for_each_step = |seconds| seconds * 1e9 / workload.steps as f64;
        (for_each_step(primary_seconds), replica_seconds.map(for_each_step))
    }

    /// Times each work in every way. A series is named by the work, the way, and `primary` or `replica`.
    pub fn race(mut self, works: &[Work], rounds: usize, steps: usize) -> Samples {
        let entrants = |&work: &Work| {
            let enter = |way| self.workload(work, way, steps).map(|load| (work, way, load.encode(), load));
            Vec::from_iter([Way::Module, Way::Lua, Way::LuaBatch, Way::Empty].into_iter().filter_map(enter))
        };
        let mut contests: Vec<_> = works.iter().map(entrants).collect();
        let mut samples = Samples::default();
        for round in progress("rounds", rounds).wrap_iter(0..rounds) {
            for (work, way, pipelines, workload) in contests.iter_mut().flat_map(|ways| in_turn(ways, round))
            {
                let (primary, replica) = self.time(workload, pipelines);
                samples.add(&[work.label(), way.label(), "primary"], primary);
                replica.into_iter().for_each(|ns| samples.add(&[work.label(), way.label(), "replica"], ns));
            }
        }
        samples
    }
}
