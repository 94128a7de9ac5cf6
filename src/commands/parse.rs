//! Each command's arguments as a request. Nothing here touches the server, so any bytes can stand in
//! for its strings.

use smallvec::SmallVec;

use super::args::Keyword::{self, *};
use super::args::{Args, shown, syntax};
use crate::model::Mistake;
use crate::model::limits::MAX_CART_LINES;
use crate::model::lock::{self, Claim};
use crate::model::sale::{self, Purchase, SettingsChange};
use crate::server::Error;

const DEFAULT_SCAN_COUNT: usize = 10;
/// `COUNT` is a hint, as in Redis. Cutting it keeps a `SCAN` short.
const MAX_SCAN_COUNT: u64 = 1000;

pub struct LockRequest<'a, A> {
    pub key: &'a A,
    /// Its token is empty if the server is to make one.
    pub claim: Claim<'a>,
    pub block_ms: Option<u64>,
}

#[inline]
pub fn lock<A: AsRef<[u8]>>(args: &[A]) -> Result<LockRequest<'_, A>, Error> {
    let mut args = Args::new(args);
    let key = args.key("key")?;
    let mut claim = Claim { token: &[], entry: None, ttl_ms: args.duration_ms("ttl", 1)?, watchdog_ms: None };
    let mut block_ms = None;
    while let Some(keyword) = args.keyword(&[Token, Block, Watchdog, Entry])? {
        match keyword {
            Token => claim.token = args.id("TOKEN")?,
            Block => block_ms = Some(args.duration_ms("BLOCK", 0)?),
            Watchdog => claim.watchdog_ms = Some(args.duration_ms("WATCHDOG max-ms", 1)?),
            _ => claim.entry = Some(args.id("ENTRY")?),
        }
    }
    Ok(LockRequest { key, claim, block_ms })
}

#[inline]
pub fn unlock<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, &[u8], lock::Entry<'_>), Error> {
    let mut args = Args::new(args);
    let (key, token, mut entry) = (args.key("key")?, args.id("token")?, None);
    while args.keyword(&[Entry])?.is_some() {
        entry = Some(args.id("ENTRY")?);
    }
    Ok((key, token, entry))
}

pub fn renew<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, Claim<'_>), Error> {
    let mut args = Args::new(args);
    let (key, token) = (args.key("key")?, args.id("token")?);
    let mut claim = Claim { token, entry: None, ttl_ms: args.duration_ms("ttl", 1)?, watchdog_ms: None };
    while args.keyword(&[Watchdog])?.is_some() {
        claim.watchdog_ms = Some(args.duration_ms("WATCHDOG max-ms", 1)?);
    }
    Ok((key, claim))
}

pub struct PurchaseRequest<'a, A> {
    pub purchase: Purchase<'a>,
    /// The lock's key and the token.
    pub lock: Option<(&'a A, &'a [u8])>,
}

#[inline(always)]
fn purchase_options<'a, A: AsRef<[u8]>>(
    mut args: Args<'a, A>,
    allowed: &[Keyword],
) -> Result<PurchaseRequest<'a, A>, Error> {
    let mut purchase = Purchase { quantity: 1, buyer: None, order: None, hold_ms: None, holds_lock: true };
    let mut lock = None;
    while let Some(keyword) = args.keyword(allowed)? {
        match keyword {
            Buyer => purchase.buyer = Some(args.id("BUYER")?),
            Order => purchase.order = Some(args.id("ORDER")?),
            Hold => purchase.hold_ms = Some(args.duration_ms("HOLD", 0)?),
            _ => lock = Some((args.key("LOCK lock-key")?, args.id("LOCK token")?)),
        }
    }
    if purchase.order.is_none() && purchase.hold_ms.is_some_and(|hold_ms| hold_ms != 0) {
        return Err(Mistake::OrderMissing.into());
    }
    Ok(PurchaseRequest { purchase, lock })
}

#[inline]
pub fn decr<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, PurchaseRequest<'_, A>), Error> {
    const OPTIONS: &[Keyword] = &[Buyer, Order, Hold, Lock];
    let mut args = Args::new(args);
    let key = args.key("key")?;
    let quantity = if args.has_value_before(OPTIONS) { args.units("quantity", 1)? } else { 1 };
    let mut request = purchase_options(args, OPTIONS)?;
    request.purchase.quantity = quantity;
    Ok((key, request))
}

pub type Cart<'a, A> = SmallVec<[(&'a A, Purchase<'a>); 4]>;

fn read_cart_keys<'a, A: AsRef<[u8]>>(args: &mut Args<'a, A>) -> Result<&'a [A], Error> {
    let count = args.number("numkeys", 1, MAX_CART_LINES as u64)?;
    args.keys(count as usize)
}

/// None if the command is malformed, and so will touch none.
pub fn cart_keys<A: AsRef<[u8]>>(args: &[A]) -> &[A] {
    read_cart_keys(&mut Args::new(args)).unwrap_or_default()
}

pub fn mdecr<A: AsRef<[u8]>>(args: &[A]) -> Result<Cart<'_, A>, Error> {
    let mut args = Args::new(args);
    let keys = read_cart_keys(&mut args)?;
    let quantities: SmallVec<[u64; 4]> =
        keys.iter().map(|_| args.units("quantity", 1)).collect::<Result<_, _>>()?;
    let PurchaseRequest { purchase, .. } = purchase_options(args, &[Buyer, Order, Hold])?;
    let mut names: SmallVec<[&[u8]; 4]> = keys.iter().map(A::as_ref).collect();
    names.sort_unstable();
    if let Some(twins) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(syntax(format_args!("key {} is named twice", shown(twins[0]))));
    }
    Ok(keys.iter().zip(quantities).map(|(key, quantity)| (key, Purchase { quantity, ..purchase })).collect())
}

fn settings<A: AsRef<[u8]>>(mut args: Args<'_, A>) -> Result<SettingsChange<'_>, Error> {
    let mut change = SettingsChange::default();
    while let Some(keyword) = args.keyword(&[Limit, Start, End, Hold, Retain, Stream, Pause, Resume])? {
        match keyword {
            Limit => change.limit = Some(args.units("LIMIT", 0)?),
            Start => change.start_ms = Some(args.time_ms("START")?),
            End => change.end_ms = Some(args.time_ms("END")?),
            Hold => change.hold_ms = Some(args.duration_ms("HOLD", 0)?),
            Retain => change.retain_ms = Some(args.duration_ms("RETAIN", 0)?),
            Stream => change.stream = Some(args.bytes("STREAM")?),
            _ if change.paused.is_some() => return Err(syntax("PAUSE and RESUME cannot both be given")),
            _ => change.paused = Some(keyword == Pause),
        }
    }
    Ok(change)
}

pub fn create<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, u64, SettingsChange<'_>), Error> {
    let mut args = Args::new(args);
    Ok((args.key("key")?, args.units("stock", 0)?, settings(args)?))
}

pub fn alter<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, SettingsChange<'_>), Error> {
    let mut args = Args::new(args);
    Ok((args.key("key")?, settings(args)?))
}

pub fn restock<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, i64, &[u8]), Error> {
    let mut args = Args::new(args);
    Ok((args.key("key")?, args.delta()?, args.id("id")?))
}

/// For the commands of fixed length that take a key and an id, which errors call `name`.
pub fn key_and_id<'a, A: AsRef<[u8]>>(args: &'a [A], name: &str) -> Result<(&'a A, &'a [u8]), Error> {
    let mut args = Args::new(args);
    Ok((args.key("key")?, args.id(name)?))
}

pub fn extend<A: AsRef<[u8]>>(args: &[A]) -> Result<(&A, &[u8], u64), Error> {
    let mut args = Args::new(args);
    Ok((args.key("key")?, args.id("order")?, args.duration_ms("ms", 1)?))
}

pub struct ScanRequest<'a, A> {
    pub key: &'a A,
    pub cursor: u64,
    pub count: usize,
    pub state: Option<sale::State>,
}

pub fn scan<A: AsRef<[u8]>>(args: &[A]) -> Result<ScanRequest<'_, A>, Error> {
    let mut args = Args::new(args);
    let (key, cursor) = (args.key("key")?, args.number("cursor", 0, i64::MAX as u64)?);
    let mut request = ScanRequest { key, cursor, count: DEFAULT_SCAN_COUNT, state: None };
    while let Some(keyword) = args.keyword(&[Count, State])? {
        match keyword {
            Count => request.count = args.number("COUNT", 1, i64::MAX as u64)?.min(MAX_SCAN_COUNT) as usize,
            _ => request.state = Some(state(args.bytes("STATE")?)?),
        }
    }
    Ok(request)
}

fn state(word: &[u8]) -> Result<sale::State, Error> {
    let state = sale::State::ALL.into_iter().find(|state| word.eq_ignore_ascii_case(state.word().as_bytes()));
    let words = || sale::State::ALL.map(sale::State::word).join(", ");
    state.ok_or_else(|| syntax(format_args!("STATE must be one of {}, not {}", words(), shown(word))))
}
