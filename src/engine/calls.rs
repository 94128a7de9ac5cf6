//! What commands ask of the engine.

use super::host::Host;
use super::reply::{Answer, Error, Reply};
use super::sale::events;
use super::sale::transaction::{self, Transaction, WriteRefusals};
use super::shared::Shared;
use super::state::Engine;

impl<H: Host> Engine<H> {
    /// Opens sales or counters for `work`, which decides and applies. Then it replicates, notifies and
    /// sends events.
    #[inline(always)]
    pub fn write_sales<R>(
        &mut self,
        host: &mut H,
        names: &[H::Str],
        refusals: WriteRefusals,
        work: impl FnOnce(&mut Transaction<H>) -> R,
    ) -> R {
        let outcome = transaction::run(&mut self.sales, &mut self.shared, host, names, refusals, work);
        events::publish(&mut self.sales, &mut self.shared, host, names);
        outcome
    }

    /// Sends some of the events that wait in a sale. False if none went out.
    pub fn send_backlog(&mut self, host: &mut H, name: &H::Str) -> bool {
        events::send_backlog(&mut self.sales, &mut self.shared, host, name)
    }

    /// Fails if one of these sales or counters may have lost writes.
    #[inline(always)]
    pub fn check_no_loss(&mut self, host: &mut H, names: &[H::Str]) -> Result<(), Error> {
        let safety = &mut self.shared.safety;
        if safety.may_stop_sales() { safety.check_sales(host, names) } else { Ok(()) }
    }

    /// Fails if the running command's reply would have to wait for replicas, and cannot.
    #[inline(always)]
    pub fn check_can_wait(&mut self, host: &mut H) -> Result<(), Error> {
        self.shared.safety.check_can_wait(&mut self.shared.scheduler, host)
    }

    /// `NOWAIT`.
    #[inline(always)]
    pub fn skip_wait(&mut self, host: &mut H, answer: Answer) -> Answer {
        let Answer::OnceReplicated(reply) = answer else { return answer };
        self.shared.safety.ask_newcomers(&mut self.shared.scheduler, host);
        Answer::Now(reply)
    }

    /// The reply to send now, if any.
    #[inline(always)]
    pub fn deliver(&mut self, host: &mut H, answer: Result<Answer, Error>) -> Option<Reply> {
        let Shared { safety, scheduler, .. } = &mut self.shared;
        match answer {
            Ok(Answer::OnceReplicated(reply)) if safety.must_hold(scheduler, host) => {
                safety.hold_for_caller(scheduler, host, reply)
            }
            Ok(Answer::Now(reply) | Answer::OnceReplicated(reply)) => Some(reply),
            Ok(Answer::Later) => None,
            Err(error) => Some(Reply::Error(error)),
        }
    }
}
