//! ACL categories on Redis 7.0, where a module's commands have none.
//!
//! There `+@all -@write` takes away no module command. Such a user may run `SECKILL.APPLY`, which nobody is
//! given by name, and may not run the server's own commands of that category.

use std::cell::Cell;

use redis_module::raw;

use super::acl::User;
use super::context::Ctx;
use super::string::Str;
use crate::engine::host::ClientId;
use crate::engine::reply::Error;

const SLOTS: usize = 256;

pub struct Categories {
    is_needed: bool,
    /// Clients that were found to be writers since the last cron, since looking takes as long as a purchase.
    writers: [Cell<ClientId>; SLOTS],
}

fn refusal(category: &str) -> Error {
    Error::new("NOPERM", format_args!("this user has no permissions to run @{category} commands"))
}

impl Default for Categories {
    fn default() -> Self {
        // SAFETY: the pointer is only read.
        let is_needed = unsafe { raw::RedisModule_SetCommandACLCategories }.is_none();
        Self { is_needed, writers: [const { Cell::new(0) }; SLOTS] }
    }
}

impl Categories {
    pub fn forget_writers(&self) {
        self.writers.iter().for_each(|slot| slot.set(0));
    }

    #[inline(always)]
    pub fn check_write<'a>(&self, ctx: &Ctx, key: impl FnOnce() -> Option<&'a Str>) -> Result<(), Error> {
        if !self.is_needed {
            return Ok(());
        }
        let client = ctx.client_id();
        let slot = &self.writers[client as usize % SLOTS];
        if slot.get() == client { Ok(()) } else { look_up_writer(ctx, key(), slot) }
    }

    pub fn check_admin(&self, ctx: &Ctx) -> Result<(), Error> {
        let lacks_category = |user: User| {
            user.has_all_commands() && !user.may_run(&["SAVE"]) && !user.may_run(&["REPLICAOF", "NO", "ONE"])
        };
        if self.is_needed && ctx.user().is_some_and(lacks_category) { Err(refusal("admin")) } else { Ok(()) }
    }
}

#[cold]
fn look_up_writer(ctx: &Ctx, key: Option<&Str>, slot: &Cell<ClientId>) -> Result<(), Error> {
    let key = key.map_or(&[][..], Str::as_ref);
    let may_run = |user: &User, command: &str| user.may_run(&[command.as_bytes(), key, b"1"]);
    let lacks_category =
        |user: User| may_run(&user, "SECKILL.APPLY") && !may_run(&user, "DECRBY") && !may_run(&user, "SET");
    if ctx.user().is_some_and(lacks_category) {
        return Err(refusal("write"));
    }
    // All scripts share one client, whoever runs them.
    if !ctx.is_in_script() {
        slot.set(ctx.client_id());
    }
    Ok(())
}
