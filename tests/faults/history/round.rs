//! One round: fill a few fresh keys, let several clients loose on them, read them back, and check.

use super::caller::{Call, Caller, Outcome, Patience};
use super::check::check;
use super::layout::{Condition, Owners};
use super::model::{Dice, Family, KEYS, Operation, STOCK_CHANGES, expire_soon, read_lifetime};
use crate::harness::{Server, wait_until};
use fastrand::Rng;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

const CLIENTS: usize = 4;
const TURNS_PER_CLIENT: usize = 3;

/// A write whose client has left overlaps all later calls, and so multiplies the orders to try.
const MOST_LEAVERS: usize = 2;

/// How long such a write may take to show.
const LONGEST_DELAY: Duration = Duration::from_secs(20);

type Script = Vec<(Operation, Patience)>;

fn draw_operation(family: &Family, dice: &mut Dice) -> Operation {
    let key = dice.destination();
    match dice.random.u8(..20) {
        0..11 => dice.random.choice(family.commands).unwrap().1(dice),
        11..17 => {
            let changes = [family.fill, family.changes].concat();
            dice.random.choice(changes).unwrap()(dice, key)
        }
        17..19 => dice.random.choice(STOCK_CHANGES).unwrap()(dice, key),
        _ => (family.read)(dice, key),
    }
}

fn draw_scripts(family: &Family, dice: &mut Dice) -> [Script; CLIENTS] {
    let mut leavers = dice.random.usize(..=MOST_LEAVERS);
    let mut scripts = [(); CLIENTS].map(|()| Script::new());
    if dice.random.u8(..4) == 0 {
        // Keys expire all through this round.
        for (key, script) in (0..KEYS).zip(&mut scripts) {
            script.push((expire_soon(dice, key), Patience::AwaitsReply));
        }
    }
    for _ in 0..TURNS_PER_CLIENT {
        for script in &mut scripts {
            let operation = draw_operation(family, dice);
            let destination = operation.destination().filter(|_| operation.keys.len() > 1);
            let mut patience = Patience::AwaitsReply;
            if destination.is_some() && leavers > 0 && dice.random.bool() {
                leavers -= 1;
                let ways = [Patience::LeavesAtOnce, Patience::LeavesOnceReceived];
                patience = dice.random.choice(ways).unwrap();
            }
            script.push((operation, patience));
            // A merge only replies OK. Seeing its result soon spares the search many wrong orders.
            if let Some(destination) = destination
                && patience == Patience::AwaitsReply
            {
                script.push(((family.read)(dice, destination), Patience::AwaitsReply));
            }
        }
    }
    scripts
}

/// The clients that play rounds together.
pub struct Team<'a> {
    callers: [Caller<'a>; CLIENTS],
    condition: Condition,
    random: Rng,
}

impl<'a> Team<'a> {
    pub fn new(nodes: &'a [Server], owners: Owners, condition: Condition, random: Rng) -> Self {
        Self { callers: [(); CLIENTS].map(|()| Caller::new(nodes, owners)), condition, random }
    }

    /// Panics if the round breaks a guarantee. Returns the commands that succeeded across slots.
    pub fn play(&mut self, family: &Family) -> Vec<String> {
        let dice = &mut Dice::new(self.random.fork());
        let scripts = draw_scripts(family, dice);
        let mut calls = Vec::new();
        for key in 0..KEYS {
            for fill in family.fill {
                let operation = fill(dice, key);
                calls.push(self.callers[0].call(operation, &dice.tags, Patience::AwaitsReply));
            }
        }
        calls.extend(self.race(scripts, dice));

        let may_be_early = self.condition == Condition::Well
            && calls.iter().any(|call| call.outcome == Outcome::Left);
        let (raced, raced_at) = (calls.len(), Instant::now());
        loop {
            let read_back_at = Instant::now();
            self.read_back(family, dice, &mut calls);
            match check(&calls, self.condition, read_back_at) {
                Ok(()) => break,
                Err(_) if may_be_early && read_back_at - raced_at < LONGEST_DELAY => {
                    calls.truncate(raced);
                    thread::sleep(raced_at.elapsed().min(Duration::from_secs(1)));
                }
                Err(fault) => panic!("{fault}\n{}", report(&calls, self.condition)),
            }
        }
        let successes = calls.iter().filter(|call| call.is_across_slots && call.has_succeeded());
        successes.map(|call| call.operation.name().into()).collect()
    }

    fn race(&mut self, scripts: [Script; CLIENTS], dice: &Dice) -> Vec<Call> {
        let start = Barrier::new(CLIENTS);
        let run = |caller: &mut Caller, script: Script| {
            start.wait();
            let mut calls = Vec::new();
            for (operation, patience) in script {
                calls.push(caller.call(operation, &dice.tags, patience));
            }
            calls
        };
        let mut calls: Vec<_> = thread::scope(|scope| {
            let clients = self.callers.iter_mut().zip(scripts);
            let clients: Vec<_> =
                clients.map(|(caller, script)| scope.spawn(|| run(caller, script))).collect();
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        calls.sort_by_key(|call| call.sent_at);
        calls
    }

    /// Reads every key's number and lifetime, so that a lost write cannot go unseen.
    fn read_back(&mut self, family: &Family, dice: &mut Dice, calls: &mut Vec<Call>) {
        for key in 0..KEYS {
            for read in [family.read, read_lifetime] {
                wait_until("a key has been read back", || {
                    let operation = read(dice, key);
                    let call = self.callers[0].call(operation, &dice.tags, Patience::AwaitsReply);
                    let has_reply = matches!(call.outcome, Outcome::Replied(_));
                    if has_reply {
                        calls.push(call);
                    }
                    has_reply
                });
            }
        }
    }
}

fn report(calls: &[Call], condition: Condition) -> String {
    let mut report =
        format!("The cluster's condition: {condition:?}. Times are in microseconds.\n");
    let micros = |instant: Instant| (instant - calls[0].sent_at).as_micros();
    for (index, call) in calls.iter().enumerate() {
        let payload = match call.operation.payload_number {
            0 => String::new(),
            number => format!(" <{number} members>"),
        };
        report += &format!(
            "{index:2}: sent {}, received by {}, ended {}, node {}: {}{payload} -> {:?}\n",
            micros(call.sent_at),
            call.received_by.map_or("?".into(), |instant| micros(instant).to_string()),
            micros(call.ended_at),
            call.node,
            call.operation.command,
            call.outcome
        );
    }
    report
}
