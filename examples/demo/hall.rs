//! Parties race for seats side by side, while the hall is drawn from `SECKILL.UNITS`.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use harness::Client;
use indicatif::{ProgressBar, ProgressStyle};

use crate::connect;

const ROWS: usize = 6;
const ROW_SEATS: usize = 20;
/// Each party is drawn as its letter.
const PARTIES: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const ARRIVAL_MS: u64 = 2500;
const FRAME: Duration = Duration::from_millis(50);

pub fn run(port: u16) -> Result<(), String> {
    println!(
        "\n4. {} parties of 2 to 5 race for {} seats: SECKILL.DECR hall 4 ORDER A TOGETHER\n",
        PARTIES.len(),
        ROWS * ROW_SEATS
    );
    let mut office = connect(port);
    assert_eq!(office.call("SECKILL.CREATE hall 0 SEATS"), "1");
    for row in 0..ROWS {
        let seats: Vec<_> = (0..ROW_SEATS).map(|place| seat(row * ROW_SEATS + place)).collect();
        let add_row = format!("SECKILL.ADDUNITS hall row-{row} UNITS {ROW_SEATS} {}", seats.join(" "));
        assert_eq!(office.call(add_row)[0], "OK");
    }

    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    let live = ProgressBar::no_length().with_style(style);
    let tickets: BTreeMap<_, _> = thread::scope(|scope| {
        let start = |party| scope.spawn(move || (party, book(&mut connect(port), party)));
        let parties: Vec<_> = PARTIES.chars().map(start).collect();
        while !parties.iter().all(|party| party.is_finished()) {
            live.set_message(draw(&occupants(&mut office)));
            thread::sleep(FRAME);
        }
        parties.into_iter().map(|party| party.join().expect("the party gets an answer")).collect()
    });
    live.finish_and_clear();
    let hall = occupants(&mut office);
    println!("{}", draw(&hall));

    for (&party, told) in &tickets {
        let places: Vec<_> = (0..hall.len()).filter(|&place| hall[place] == party).collect();
        let is_together = places.windows(2).all(|pair| pair[1] == pair[0] + 1 && pair[1] % ROW_SEATS > 0);
        if !is_together || *told != Vec::from_iter(places.into_iter().map(seat)) {
            return Err(format!("party {party} was told {told:?}, and does not sit there together"));
        }
    }
    let seated = tickets.values().filter(|seats| !seats.is_empty()).count();
    println!(
        "\n   {seated} parties sit together, with one command each. The other {} found no room.",
        tickets.len() - seated
    );
    Ok(())
}

fn seat(place: usize) -> String {
    format!("{}-{}", place / ROW_SEATS + 1, place % ROW_SEATS + 1)
}

/// The party's seats, which are none if it found no room.
fn book(client: &mut Client, party: char) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(party.into());
    thread::sleep(Duration::from_millis(random.u64(..ARRIVAL_MS)));
    let reply = client.call(format!("SECKILL.DECR hall {} ORDER {party} TOGETHER", random.u8(2..=5)));
    reply[3].items().iter().map(|seat| seat.text()).collect()
}

/// For each seat, its party's letter, or a dot if it is free.
fn occupants(office: &mut Client) -> Vec<char> {
    let page = office.call(format!("SECKILL.UNITS hall 0 COUNT {}", ROWS * ROW_SEATS));
    page[1]
        .items()
        .iter()
        .map(|unit| if unit[2].is_nil() { '.' } else { unit[2].bytes()[0].into() })
        .collect()
}

fn draw(hall: &[char]) -> String {
    let stage = format!("          {:=^width$}", " stage ", width = 2 * ROW_SEATS - 1);
    (1..).zip(hall.chunks(ROW_SEATS)).fold(stage, |picture, (number, row)| {
        let seats: String = row.iter().flat_map(|&party| [' ', party]).collect();
        format!("{picture}\n   row {number} {seats}")
    })
}
