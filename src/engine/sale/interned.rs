//! Strings that are made once, since making one costs as much as reading a command's arguments.

use crate::engine::host::{EntryId, Host, Key};
use crate::model::sale::{Event, EventKind};

const FIELDS: [&str; 13] = [
    "event",
    "sale",
    "order",
    "buyer",
    "quantity",
    "at",
    "deadline",
    "data",
    "delta",
    "id",
    "norestock",
    "from",
    "units",
];

pub struct Interned<H: Host> {
    pub decr: H::Str,
    pub decrby: H::Str,
    fields: [H::Str; FIELDS.len()],
    kinds: [H::Str; EventKind::ALL.len()],
    quantity: LastNumber<H>,
    at: LastNumber<H>,
    deadline: LastNumber<H>,
}

impl<H: Host> Interned<H> {
    pub fn new() -> Self {
        Self {
            decr: H::string(b"DECR"),
            decrby: H::string(b"DECRBY"),
            fields: FIELDS.map(|field| H::string(field.as_bytes())),
            kinds: EventKind::ALL.map(|kind| H::string(kind.word().as_bytes())),
            quantity: LastNumber::new(0),
            at: LastNumber::new(0),
            deadline: LastNumber::new(0),
        }
    }

    /// Appends the event to a stream, as `Key::append_entry` does.
    pub fn append(
        &mut self,
        stream: &mut H::Key,
        entry_id: Option<EntryId>,
        sale: &H::Str,
        event: &Event,
    ) -> Option<EntryId> {
        let [order, buyer, data] = [event.order, event.buyer, event.data].map(|text| text.map(H::string));
        let delta = event.amendment.map(|(delta, _)| H::string(itoa::Buffer::new().format(delta).as_bytes()));
        let id = event.amendment.map(|(_, id)| H::string(id));
        let no_restock = event.no_restock.then(|| H::string(b"1"));
        let from = event.from.map(|state| H::string(state.word().as_bytes()));
        let units = event.units.map(|names| H::string(names.0));
        let values = [
            Some(&self.kinds[event.kind as usize]),
            Some(sale),
            order.as_ref(),
            buyer.as_ref(),
            Some(self.quantity.text_of(event.quantity)),
            Some(self.at.text_of(event.at_ms)),
            event.deadline_ms.map(|deadline_ms| self.deadline.text_of(deadline_ms)),
            data.as_ref(),
            delta.as_ref(),
            id.as_ref(),
            no_restock.as_ref(),
            from.as_ref(),
            units.as_ref(),
        ];
        let (mut entry, mut length) = ([sale; 2 * FIELDS.len()], 0);
        for (field, value) in self.fields.iter().zip(values) {
            if let Some(value) = value {
                (entry[length], entry[length + 1]) = (field, value);
                length += 2;
            }
        }
        stream.append_entry(entry_id, &entry[..length])
    }
}

/// A number that is often the same as in the entry before.
struct LastNumber<H: Host>(u64, H::Str);

impl<H: Host> LastNumber<H> {
    fn new(number: u64) -> Self {
        Self(number, H::string(itoa::Buffer::new().format(number).as_bytes()))
    }

    fn text_of(&mut self, number: u64) -> &H::Str {
        if number != self.0 {
            *self = Self::new(number);
        }
        &self.1
    }
}
