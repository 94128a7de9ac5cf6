//! Every way in which a sale changes, and how each is stored.

use crate::codec::limits::MAX_RECORD_NUMBER;
use crate::codec::payload::Effect;
use crate::codec::wire::{Invalid, Reader, Write, ensure, zigzag};
use crate::model::sale::event::Event;
use crate::model::sale::order::{Edit, Mark, Order, Standing, State};
use crate::model::sale::period::{Period, PeriodUse};
use crate::model::sale::queue::Seed;
use crate::model::sale::settings::Settings;
use crate::model::sale::totals::StockCount;
use crate::model::sale::units::kind::UnitKind;
use crate::model::sale::units::lists::{UnitList, read_list, write_list};
use crate::model::sale::units::name_list::NameList;
use crate::model::sale::units::owners::Retirement;

/// An effect on an order lists the named units that the order shows afterwards. In other sales the list is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SaleEffect<'a> {
    /// Sets the settings that format 1 has.
    Configure(Box<Settings>),
    /// Sets the others.
    ConfigureMore {
        late_ms: u64,
        max_queue: u64,
    },
    Restock {
        id: &'a [u8],
        delta: i64,
        at_ms: u64,
    },
    /// For snapshots, whose origin has the final stock: remembers the id and leaves the stock alone.
    RememberRestock {
        id: &'a [u8],
        delta: i64,
        at_ms: u64,
    },
    /// A warehouse's count. In a snapshot it follows the orders, which might not fit in `total`.
    SetStock {
        total: u64,
        lost: u64,
        count: StockCount,
    },
    /// Units sold with no order to show for them. Named units are `Retire`d first, and this only gives their buyer.
    Sell {
        buyer: Option<&'a [u8]>,
        quantity: u64,
        at_ms: u64,
    },
    Place(Order<'a>, UnitList),
    /// Places an order, or gives a stored one this standing and quantity. It may cause a shortfall.
    Import(Order<'a>, UnitList),
    /// Serves or settles an order, gives a held one another deadline, or closes a late window.
    Move {
        id: &'a [u8],
        to: Standing,
        units: UnitList,
    },
    /// Changes an order's quantity, to one that is not 0.
    Amend {
        id: &'a [u8],
        edit: Edit<'a>,
        at_ms: u64,
        units: UnitList,
    },
    /// Remembers an amendment and leaves the quantity alone.
    RememberEdit {
        id: &'a [u8],
        edit: Edit<'a>,
    },
    /// Orders that are queued from here on are entries of a draw.
    OpenDraw(Seed),
    /// The draw is made, and takes no more entries.
    Draw,
    ForgetOrder(&'a [u8]),
    ForgetRestock(&'a [u8]),
    /// Does nothing unless the buyer is known and has no orders.
    ForgetBuyer(&'a [u8]),
    /// Keeps an event that is on its way to the stream.
    Defer(Event<'a>),
    /// The stream is out of reach, so the events that wait are a backlog until all have gone out.
    StreamUnreachable,
    /// `Defer` and `StreamUnreachable` in one.
    Enqueue(Event<'a>),
    /// That many of the oldest events that wait have reached the stream.
    Dequeue(u64),
    /// For snapshots: the next order or restock gets this number, because those before it were forgotten.
    SkipTo(u64),
    /// Makes an empty sale one of seats or codes.
    NameUnits(UnitKind),
    AddUnits {
        id: &'a [u8],
        names: NameList<'a>,
    },
    /// For snapshots: free units become sold or lost, with no order to show for them.
    Retire(Retirement, UnitList),
    /// Makes the limit of a sale that has no buyers renew.
    SetPeriod(Period),
    /// For snapshots, where the stored orders do not tell it. Does nothing unless the buyer is known.
    SetPeriodUse {
        buyer: &'a [u8],
        used: PeriodUse,
    },
}

const CONFIGURE: u8 = 1;
const RESTOCK: u8 = 2;
const REMEMBER_RESTOCK: u8 = 3;
const SELL: u8 = 4;
const PLACE: u8 = 5;
const MOVE: u8 = 6;
const FORGET_ORDER: u8 = 7;
const FORGET_RESTOCK: u8 = 8;
const FORGET_BUYER: u8 = 9;
const ENQUEUE: u8 = 10;
const DEQUEUE: u8 = 11;
// Format 2.
const CONFIGURE_MORE: u8 = 12;
const SET_STOCK: u8 = 13;
/// `PLACE`, and then whether the order has its state's mark, the quantity first ordered and the data.
const PLACE_MORE: u8 = 14;
/// `MOVE`, with the new state's mark.
const MOVE_MARKED: u8 = 15;
const AMEND: u8 = 16;
const REMEMBER_EDIT: u8 = 17;
const OPEN_DRAW: u8 = 18;
const DRAW: u8 = 19;
// Format 3.
const DEFER: u8 = 20;
const STREAM_UNREACHABLE: u8 = 21;
const IMPORT: u8 = 24;
const SKIP_TO: u8 = 25;
const NAME_UNITS: u8 = 26;
const ADD_UNITS: u8 = 27;
const RETIRE: u8 = 28;
/// A list of units, and then the effect on an order that it belongs to.
const WITH_UNITS: u8 = 29;
const SET_PERIOD: u8 = 30;
const SET_PERIOD_USE: u8 = 31;

impl SaleEffect<'_> {
    /// Writes `Defer` for an event that is already encoded.
    #[inline]
    pub fn write_deferred(event: &[u8], out: &mut Vec<u8>) {
        out.push(DEFER);
        out.extend_from_slice(event);
    }

    /// `None` unless it can change which units an order has.
    #[inline(always)]
    pub fn order_units(&self) -> Option<&[u32]> {
        match self {
            Self::Place(_, units) | Self::Import(_, units) => Some(units),
            Self::Move { units, .. } | Self::Amend { units, .. } => Some(units),
            _ => None,
        }
    }

    #[inline(always)]
    fn code(&self) -> u8 {
        match self {
            Self::Configure(_) => CONFIGURE,
            Self::ConfigureMore { .. } => CONFIGURE_MORE,
            Self::Restock { .. } => RESTOCK,
            Self::RememberRestock { .. } => REMEMBER_RESTOCK,
            Self::SetStock { .. } => SET_STOCK,
            Self::Sell { .. } => SELL,
            Self::Place(Order { state, mark: Mark::None, data: None, quantity, ordered, .. }, _)
                if *state != State::Queued && quantity == ordered =>
            {
                PLACE
            }
            Self::Place(..) => PLACE_MORE,
            Self::Import(..) => IMPORT,
            Self::Move { to: Standing { mark: Mark::None, .. }, .. } => MOVE,
            Self::Move { .. } => MOVE_MARKED,
            Self::Amend { .. } => AMEND,
            Self::RememberEdit { .. } => REMEMBER_EDIT,
            Self::OpenDraw(_) => OPEN_DRAW,
            Self::Draw => DRAW,
            Self::ForgetOrder(_) => FORGET_ORDER,
            Self::ForgetRestock(_) => FORGET_RESTOCK,
            Self::ForgetBuyer(_) => FORGET_BUYER,
            Self::Defer(_) => DEFER,
            Self::StreamUnreachable => STREAM_UNREACHABLE,
            Self::Enqueue(_) => ENQUEUE,
            Self::Dequeue(_) => DEQUEUE,
            Self::SkipTo(_) => SKIP_TO,
            Self::NameUnits(_) => NAME_UNITS,
            Self::AddUnits { .. } => ADD_UNITS,
            Self::Retire(..) => RETIRE,
            Self::SetPeriod(_) => SET_PERIOD,
            Self::SetPeriodUse { .. } => SET_PERIOD_USE,
        }
    }

    fn write_fields(&self, out: &mut Vec<u8>) {
        match self {
            Self::Configure(settings) => settings.write(out),
            Self::ConfigureMore { late_ms, max_queue } => {
                out.number(*late_ms);
                out.number(*max_queue);
            }
            Self::Restock { id, delta, at_ms } | Self::RememberRestock { id, delta, at_ms } => {
                out.bytes(id);
                out.number(zigzag(*delta));
                out.number(*at_ms);
            }
            Self::SetStock { total, lost, count } => {
                [*total, *lost, count.version, count.total].into_iter().for_each(|units| out.number(units));
            }
            Self::Sell { buyer, quantity, at_ms } => {
                out.bytes(buyer.unwrap_or_default());
                out.number(*quantity);
                out.number(*at_ms);
            }
            Self::Place(order, _) => write_order(order, self.code() == PLACE_MORE, out),
            Self::Import(order, _) => write_order(order, true, out),
            Self::Move { id, to, .. } => {
                out.bytes(id);
                out.push(to.state as u8);
                out.number(to.stamp_ms);
            }
            Self::Amend { id, edit, at_ms, .. } => {
                out.bytes(id);
                edit.write(out);
                out.number(*at_ms);
            }
            Self::RememberEdit { id, edit } => {
                out.bytes(id);
                edit.write(out);
            }
            Self::OpenDraw(seed) => out.extend_from_slice(seed),
            Self::Draw | Self::StreamUnreachable => {}
            Self::ForgetOrder(id) | Self::ForgetRestock(id) | Self::ForgetBuyer(id) => out.bytes(id),
            Self::Defer(event) | Self::Enqueue(event) => event.write(out),
            Self::Dequeue(number) | Self::SkipTo(number) => out.number(*number),
            Self::NameUnits(kind) => out.push(*kind as u8),
            Self::AddUnits { id, names } => {
                out.bytes(id);
                out.bytes(names.0);
            }
            Self::Retire(retirement, units) => {
                out.push(*retirement as u8);
                write_list(units, out);
            }
            Self::SetPeriod(period) => {
                out.number(period.length_ms);
                out.number(period.from_ms);
            }
            Self::SetPeriodUse { buyer, used } => {
                out.bytes(buyer);
                out.number(used.start_ms);
                out.number(used.units);
            }
        }
    }
}

impl<'a> Effect<'a> for SaleEffect<'a> {
    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) {
        if let Some(units @ [_, ..]) = self.order_units() {
            out.push(WITH_UNITS);
            write_list(units, out);
        }
        let code = self.code();
        out.push(code);
        // Purchases skip the choice among all the others.
        if let Self::Place(order, _) = self {
            write_order(order, code == PLACE_MORE, out)
        } else {
            self.write_fields(out)
        }
    }

    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        let (mut code, mut units) = (input.byte()?, UnitList::new());
        if code == WITH_UNITS {
            (units, code) = (read_list(input)?, input.byte()?);
            let is_on_order = matches!(code, PLACE | PLACE_MORE | IMPORT | MOVE | MOVE_MARKED | AMEND);
            ensure(is_on_order, "units are listed for no order")?;
        }
        Ok(match code {
            CONFIGURE => Self::Configure(Settings::read(input)?.into()),
            CONFIGURE_MORE => {
                Self::ConfigureMore { late_ms: input.duration_ms()?, max_queue: input.units()? }
            }
            RESTOCK => Self::Restock { id: input.id()?, delta: input.delta()?, at_ms: input.time_ms()? },
            REMEMBER_RESTOCK => {
                Self::RememberRestock { id: input.id()?, delta: input.delta()?, at_ms: input.time_ms()? }
            }
            SET_STOCK => Self::SetStock {
                total: input.units()?,
                lost: input.units()?,
                count: StockCount { version: input.units()?, total: input.units()? },
            },
            SELL => {
                Self::Sell { buyer: input.optional_id()?, quantity: input.units()?, at_ms: input.time_ms()? }
            }
            PLACE | PLACE_MORE => Self::Place(read_order(input, code == PLACE_MORE)?, units),
            IMPORT => Self::Import(read_order(input, true)?, units),
            MOVE | MOVE_MARKED => {
                let (id, state) = (input.id()?, input.one_of(&State::ALL)?);
                let mark = mark_of(state, code == MOVE_MARKED)?;
                Self::Move { id, to: Standing { state, mark, stamp_ms: input.time_ms()? }, units }
            }
            AMEND => {
                Self::Amend { id: input.id()?, edit: Edit::read(input)?, at_ms: input.time_ms()?, units }
            }
            REMEMBER_EDIT => Self::RememberEdit { id: input.id()?, edit: Edit::read(input)? },
            OPEN_DRAW => Self::OpenDraw(input.array()?),
            DRAW => Self::Draw,
            FORGET_ORDER => Self::ForgetOrder(input.id()?),
            FORGET_RESTOCK => Self::ForgetRestock(input.id()?),
            FORGET_BUYER => Self::ForgetBuyer(input.id()?),
            DEFER => Self::Defer(Event::read(input)?),
            STREAM_UNREACHABLE => Self::StreamUnreachable,
            ENQUEUE => Self::Enqueue(Event::read(input)?),
            DEQUEUE => Self::Dequeue(input.number()?),
            SKIP_TO => Self::SkipTo(input.at_most(MAX_RECORD_NUMBER, "a record's number is out of range")?),
            NAME_UNITS => Self::NameUnits(input.one_of(&UnitKind::ALL)?),
            ADD_UNITS => Self::AddUnits { id: input.id()?, names: NameList::read(input)? },
            RETIRE => Self::Retire(input.one_of(&Retirement::ALL)?, read_list(input)?),
            SET_PERIOD => {
                Self::SetPeriod(Period { length_ms: input.duration_ms()?, from_ms: input.time_ms()? })
            }
            SET_PERIOD_USE => Self::SetPeriodUse {
                buyer: input.id()?,
                used: PeriodUse { start_ms: input.time_ms()?, units: input.units()? },
            },
            _ => return Err(Invalid("an effect is unknown")),
        })
    }

    /// Snapshots in formats 1 and 2 lack the records' numbers.
    fn is_in_fingerprint(&self) -> bool {
        !matches!(self, Self::SkipTo(_))
    }

    /// Buyers' accounts are listed as they lie in memory.
    fn has_fixed_place(&self) -> bool {
        !matches!(self, Self::Sell { .. } | Self::SetPeriodUse { .. })
    }
}

#[inline(always)]
fn write_order(order: &Order, has_more: bool, out: &mut Vec<u8>) {
    out.bytes(order.id);
    out.push(order.state as u8);
    out.bytes(order.buyer.unwrap_or_default());
    out.number(order.quantity);
    out.number(order.created_ms);
    out.number(zigzag(order.stamp_ms as i64 - order.created_ms as i64));
    if has_more {
        out.push((order.mark != Mark::None).into());
        out.number(order.ordered);
        out.bytes(order.data.unwrap_or_default());
    }
}

#[inline]
fn read_order<'a>(input: &mut Reader<'a>, has_more: bool) -> Result<Order<'a>, Invalid> {
    let (id, state, buyer) = (input.id()?, input.one_of(&State::ALL)?, input.optional_id()?);
    let (quantity, created_ms) = (input.units()?, input.time_ms()?);
    let standing = Standing::new(state, input.time_ms_from(created_ms)?);
    let mut order = Order { buyer, ..Order::new(id, quantity, standing, created_ms) };
    if has_more {
        order.mark = mark_of(state, input.flag()?)?;
        order.ordered = input.units()?;
        order.data = input.optional_data()?;
    }
    Ok(order)
}

fn mark_of(state: State, is_marked: bool) -> Result<Mark, Invalid> {
    let mark = if is_marked { state.possible_mark() } else { Mark::None };
    ensure(is_marked == (mark != Mark::None), "an order's state cannot have a mark").map(|()| mark)
}
