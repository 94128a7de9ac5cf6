//! Every way in which a sale changes, and how each is stored.

use super::{Event, Order, Settings, State};
use crate::model::payload::Effect;
use crate::model::wire::{Invalid, Reader, Write, zigzag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SaleEffect<'a> {
    Configure(Box<Settings>),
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
    /// Units sold with no order to show for them.
    Sell {
        buyer: Option<&'a [u8]>,
        quantity: u64,
        at_ms: u64,
    },
    Place(Order<'a>),
    /// Settles an order, or gives a held one another deadline.
    Move {
        id: &'a [u8],
        state: State,
        stamp_ms: u64,
    },
    ForgetOrder(&'a [u8]),
    ForgetRestock(&'a [u8]),
    ForgetBuyer(&'a [u8]),
    Queue(Event<'a>),
    /// That many of the oldest queued events have reached the stream.
    Dequeue(u64),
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
const QUEUE: u8 = 10;
const DEQUEUE: u8 = 11;

impl SaleEffect<'_> {
    fn code(&self) -> u8 {
        match self {
            Self::Configure(_) => CONFIGURE,
            Self::Restock { .. } => RESTOCK,
            Self::RememberRestock { .. } => REMEMBER_RESTOCK,
            Self::Sell { .. } => SELL,
            Self::Place(_) => PLACE,
            Self::Move { .. } => MOVE,
            Self::ForgetOrder(_) => FORGET_ORDER,
            Self::ForgetRestock(_) => FORGET_RESTOCK,
            Self::ForgetBuyer(_) => FORGET_BUYER,
            Self::Queue(_) => QUEUE,
            Self::Dequeue(_) => DEQUEUE,
        }
    }
}

impl<'a> Effect<'a> for SaleEffect<'a> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.code());
        match self {
            Self::Configure(settings) => settings.write(out),
            Self::Restock { id, delta, at_ms } | Self::RememberRestock { id, delta, at_ms } => {
                out.bytes(id);
                out.number(zigzag(*delta));
                out.number(*at_ms);
            }
            Self::Sell { buyer, quantity, at_ms } => {
                out.bytes(buyer.unwrap_or_default());
                out.number(*quantity);
                out.number(*at_ms);
            }
            Self::Place(order) => {
                out.bytes(order.id);
                out.push(order.state as u8);
                out.bytes(order.buyer.unwrap_or_default());
                out.number(order.quantity);
                out.number(order.created_ms);
                out.number(zigzag(order.stamp_ms as i64 - order.created_ms as i64));
            }
            Self::Move { id, state, stamp_ms } => {
                out.bytes(id);
                out.push(*state as u8);
                out.number(*stamp_ms);
            }
            Self::ForgetOrder(id) | Self::ForgetRestock(id) | Self::ForgetBuyer(id) => out.bytes(id),
            Self::Queue(event) => event.write(out),
            Self::Dequeue(count) => out.number(*count),
        }
    }

    fn read(input: &mut Reader<'a>) -> Result<Self, Invalid> {
        Ok(match input.byte()? {
            CONFIGURE => Self::Configure(Settings::read(input)?.into()),
            RESTOCK => Self::Restock { id: input.id()?, delta: input.delta()?, at_ms: input.time_ms()? },
            REMEMBER_RESTOCK => {
                Self::RememberRestock { id: input.id()?, delta: input.delta()?, at_ms: input.time_ms()? }
            }
            SELL => {
                Self::Sell { buyer: input.optional_id()?, quantity: input.units()?, at_ms: input.time_ms()? }
            }
            PLACE => {
                let (id, state, buyer) = (input.id()?, input.one_of(&State::ALL)?, input.optional_id()?);
                let (quantity, created_ms) = (input.units()?, input.time_ms()?);
                Self::Place(Order {
                    id,
                    state,
                    buyer,
                    quantity,
                    created_ms,
                    stamp_ms: input.time_ms_from(created_ms)?,
                })
            }
            MOVE => {
                Self::Move { id: input.id()?, state: input.one_of(&State::ALL)?, stamp_ms: input.time_ms()? }
            }
            FORGET_ORDER => Self::ForgetOrder(input.id()?),
            FORGET_RESTOCK => Self::ForgetRestock(input.id()?),
            FORGET_BUYER => Self::ForgetBuyer(input.id()?),
            QUEUE => Self::Queue(Event::read(input)?),
            DEQUEUE => Self::Dequeue(input.number()?),
            _ => return Err(Invalid("an effect is unknown")),
        })
    }

    /// Buyers' accounts are listed as they lie in memory.
    fn has_fixed_place(&self) -> bool {
        !matches!(self, Self::Sell { .. })
    }
}
