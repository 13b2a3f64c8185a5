//! The model of `BITS.*`.

use super::model::{BLOCKS, Dice, Family, Key, Operation, Value, Values, members, number};

pub const BITS: Family = Family {
    commands: &[("BITS.COUNT", count), ("BITS.STORE", store), ("BITS.RETENTION", retention)],
    fill: &[add, add],
    changes: &[remove, set_string],
    read: |dice, key| {
        let command = format!("BITS.COUNT {}", dice.name(key));
        Operation::read(command, vec![key], move |values| number(values[key]).to_string())
    },
};

const WRONG_TYPE: &str = "(error) WRONGTYPE *";

fn add(dice: &mut Dice, key: Key) -> Operation {
    let block = dice.block();
    let effect = move |values: &mut Values| {
        let value = values[key].get_or_insert_default();
        if value.is_string {
            return WRONG_TYPE.into();
        }
        let added = block & !value.number;
        value.number |= block;
        added.to_string()
    };
    Operation::write(format!("BITS.ADD {}", dice.name(key)), vec![key], effect).with_block(block)
}

fn remove(dice: &mut Dice, key: Key) -> Operation {
    let block = dice.block();
    let effect = move |values: &mut Values| {
        let Some(value) = &mut values[key] else { return "0".into() };
        if value.is_string {
            return WRONG_TYPE.into();
        }
        let removed = block & value.number;
        value.number &= !block;
        if value.number == 0 {
            values[key] = None;
        }
        removed.to_string()
    };
    Operation::write(format!("BITS.REM {}", dice.name(key)), vec![key], effect).with_block(block)
}

fn set_string(dice: &mut Dice, key: Key) -> Operation {
    let blocks = dice.random.u64(1..1 << BLOCKS);
    let mut string = vec![0; members(blocks).last().unwrap() as usize / 8 + 1];
    for id in members(blocks) {
        string[id as usize / 8] |= 0x80 >> (id % 8);
    }
    let set = Operation::write(format!("SET {}", dice.name(key)), vec![key], move |values| {
        values[key] = Some(Value { is_string: true, ..Value::of(blocks) });
        "OK".into()
    });
    Operation { payload: vec![string], payload_number: blocks, ..set }
}

type Operator = (&'static str, fn(u64, u64) -> u64);

const OR: Operator = ("OR", |left, right| left | right);
const AND: Operator = ("AND", |left, right| left & right);
const XOR: Operator = ("XOR", |left, right| left ^ right);
const DIFF: Operator = ("DIFF", |left, right| left & !right);

struct Expression {
    first: Key,
    rest: Vec<(Operator, Key)>,
}

impl Expression {
    fn draw(dice: &mut Dice) -> Self {
        // Mostly those that keep members, as an empty result says little about what was read.
        let operators = [OR, OR, OR, XOR, XOR, AND, DIFF];
        let mut rest = Vec::new();
        for _ in 0..dice.random.usize(1..=3) {
            let operator = dice.random.choice(operators).unwrap();
            // A long run gives a key time to expire between two of its mentions.
            let longest_run = if dice.random.u8(..6) == 0 { 100 } else { 1 };
            rest.extend(dice.keys(longest_run).into_iter().map(|key| (operator, key)));
        }
        Self { first: dice.destination(), rest }
    }

    fn text(&self, dice: &Dice) -> String {
        let mut text = dice.name(self.first);
        for ((operator, _), key) in &self.rest {
            text += &format!(" {operator} {}", dice.name(*key));
        }
        text
    }

    fn keys(&self) -> Vec<Key> {
        [self.first].into_iter().chain(self.rest.iter().map(|(_, key)| *key)).collect()
    }

    fn evaluate(&self, values: &Values) -> u64 {
        let mut result = number(values[self.first]);
        for ((_, apply), key) in &self.rest {
            result = apply(result, number(values[*key]));
        }
        result
    }
}

fn count(dice: &mut Dice) -> Operation {
    let expression = Expression::draw(dice);
    let command = format!("BITS.COUNT {}", expression.text(dice));
    Operation::read(command, expression.keys(), move |values| {
        expression.evaluate(values).to_string()
    })
}

fn store(dice: &mut Dice) -> Operation {
    let (destination, expression) = (dice.destination(), Expression::draw(dice));
    let command = format!("BITS.STORE {} FROM {}", dice.name(destination), expression.text(dice));
    Operation::write(command, [vec![destination], expression.keys()].concat(), move |values| {
        let result = expression.evaluate(values);
        values[destination] = (result != 0).then_some(Value::of(result));
        result.to_string()
    })
}

fn retention(dice: &mut Dice) -> Operation {
    let (base, days) = (dice.key(), dice.keys(4));
    let keys = [&[base], &days[..]].concat();
    Operation::read(format!("BITS.RETENTION {}", dice.names(&keys)), keys, move |values| {
        let Some(base) = values[base] else { return "(error) ERR *base*".into() };
        let retained = days.iter().map(|&day| match values[day] {
            Some(day) => format!("[{} *]", base.number & day.number),
            None => "(nil)".into(),
        });
        format!("{} [{}]", base.number, retained.collect::<Vec<_>>().join(" "))
    })
}
