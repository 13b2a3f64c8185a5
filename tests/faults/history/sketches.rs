//! The models of `HLL.*`, `BF.*`, `CMS.*` and `TDIGEST.*`, at sizes where they are exact.

use super::model::{BLOCKS, Dice, Family, Key, Operation, Value, Values, number};

const MISSING: &str = "(error) *does not exist*";

fn union(values: &Values, keys: &[Key]) -> u64 {
    keys.iter().fold(0, |union, &key| union | number(values[key]))
}

/// The keys' numbers, if all exist.
fn existing(values: &Values, keys: &[Key]) -> Option<Vec<u64>> {
    keys.iter().map(|&key| Some(values[key]?.number)).collect()
}

/// Adds a block to a set, and replies whether it was new.
fn insert(command: String, key: Key, block: u64) -> Operation {
    Operation::write(command, vec![key], move |values| {
        let value = values[key].get_or_insert_default();
        let is_new = value.number & block == 0;
        value.number |= block;
        u8::from(is_new).to_string()
    })
}

fn create(command: String, key: Key) -> Operation {
    Operation::write(command, vec![key], move |values| {
        if values[key].is_some() {
            return "(error) *already exists".into();
        }
        values[key] = Some(Value::default());
        "OK".into()
    })
}

pub const HLL: Family = Family {
    commands: &[("HLL.COUNT", hll_count), ("HLL.MERGE", hll_merge), ("HLL.OVERLAP", hll_overlap)],
    fill: &[hll_add, hll_add],
    changes: &[],
    read: |dice, key| hll_count_of(dice, vec![key]),
};

fn hll_add(dice: &mut Dice, key: Key) -> Operation {
    let block = dice.block();
    insert(format!("HLL.ADD {}", dice.name(key)), key, block).with_block(block)
}

fn hll_count(dice: &mut Dice) -> Operation {
    let keys = [vec![dice.key()], dice.keys(4)].concat();
    hll_count_of(dice, keys)
}

fn hll_count_of(dice: &Dice, keys: Vec<Key>) -> Operation {
    Operation::read(format!("HLL.COUNT {}", dice.names(&keys)), keys.clone(), move |values| {
        union(values, &keys).to_string()
    })
}

fn hll_merge(dice: &mut Dice) -> Operation {
    let keys = [vec![dice.destination()], dice.keys(3)].concat();
    Operation::write(format!("HLL.MERGE {}", dice.names(&keys)), keys.clone(), move |values| {
        values[keys[0]].get_or_insert_default().number = union(values, &keys);
        "OK".into()
    })
}

fn hll_overlap(dice: &mut Dice) -> Operation {
    let keys = [dice.key(), dice.key()];
    Operation::read(format!("HLL.OVERLAP {}", dice.names(&keys)), keys.into(), move |values| {
        let [first, second] = keys.map(|key| number(values[key]));
        format!("intersection {} union {} jaccard * margin 0", first & second, first | second)
    })
}

/// A filter cannot count, so each block is a single item, which is asked for by name.
pub const BF: Family =
    Family { commands: &[("BF.MERGE", bf_merge)], fill: &[bf_add], changes: &[], read: bf_read };

fn bf_add(dice: &mut Dice, key: Key) -> Operation {
    let block = dice.block();
    insert(
        format!("BF.INSERT {} CAPACITY 100 ERROR 1e-9 ITEMS {block}", dice.name(key)),
        key,
        block,
    )
}

fn bf_read(dice: &mut Dice, key: Key) -> Operation {
    let each_block = |word: &dyn Fn(u64) -> u64| {
        (0..BLOCKS).map(|index| word(1 << index).to_string()).collect::<Vec<_>>().join(" ")
    };
    let command = format!("BF.MEXISTS {} {}", dice.name(key), each_block(&|block| block));
    Operation::read(command, vec![key], move |values| {
        each_block(&|block| u64::from(number(values[key]) & block != 0))
    })
}

fn bf_merge(dice: &mut Dice) -> Operation {
    let keys = [vec![dice.destination()], dice.keys(3)].concat();
    Operation::write(format!("BF.MERGE {}", dice.names(&keys)), keys.clone(), move |values| {
        if existing(values, &keys[1..]).is_none() {
            return "(error) ERR *not found*".into();
        }
        values[keys[0]].get_or_insert_default().number = union(values, &keys);
        "OK".into()
    })
}

/// The number is the count of one item.
pub const CMS: Family = Family {
    commands: &[("CMS.MERGE", cms_merge)],
    fill: &[|dice, key| create(format!("CMS.INITBYDIM {} 20 3", dice.name(key)), key), cms_add],
    changes: &[cms_add],
    read: |dice, key| {
        Operation::read(format!("CMS.QUERY {} item", dice.name(key)), vec![key], move |values| {
            values[key].map_or(MISSING.into(), |value| value.number.to_string())
        })
    },
};

fn cms_add(dice: &mut Dice, key: Key) -> Operation {
    let increment = dice.block();
    let command = format!("CMS.INCRBY {} item {increment}", dice.name(key));
    Operation::write(command, vec![key], move |values| {
        let Some(value) = &mut values[key] else { return MISSING.into() };
        value.number += increment;
        value.number.to_string()
    })
}

fn cms_merge(dice: &mut Dice) -> Operation {
    let keys = [vec![dice.destination()], dice.keys(3)].concat();
    let weights: Vec<_> = keys[1..].iter().map(|_| dice.random.u64(1..=2)).collect();
    let mut command = format!(
        "CMS.MERGE {} {} {} WEIGHTS",
        dice.name(keys[0]),
        weights.len(),
        dice.names(&keys[1..])
    );
    for weight in &weights {
        command += &format!(" {weight}");
    }
    Operation::write(command, keys.clone(), move |values| {
        let Some(counts) = existing(values, &keys) else { return MISSING.into() };
        let sum = counts[1..].iter().zip(&weights).map(|(count, weight)| count * weight).sum();
        if sum > u64::from(u32::MAX) {
            return "(error) *overflow*".into();
        }
        values[keys[0]].get_or_insert_default().number = sum;
        "OK".into()
    })
}

/// The number is that of the observations.
pub const TDIGEST: Family = Family {
    commands: &[("TDIGEST.MERGE", tdigest_merge)],
    fill: &[|dice, key| create(format!("TDIGEST.CREATE {}", dice.name(key)), key), tdigest_add],
    changes: &[tdigest_add],
    read: |dice, key| {
        Operation::read(format!("TDIGEST.INFO {}", dice.name(key)), vec![key], move |values| {
            values[key].map_or(MISSING.into(), |value| format!("* Observations {} *", value.number))
        })
    },
};

fn tdigest_add(dice: &mut Dice, key: Key) -> Operation {
    let block = dice.block();
    let effect = move |values: &mut Values| {
        let Some(value) = &mut values[key] else { return MISSING.into() };
        value.number += block;
        "OK".into()
    };
    Operation::write(format!("TDIGEST.ADD {}", dice.name(key)), vec![key], effect).with_block(block)
}

fn tdigest_merge(dice: &mut Dice) -> Operation {
    let (destination, sources) = (dice.destination(), dice.keys(3));
    let overrides = dice.random.u8(..3) == 0;
    let command = format!(
        "TDIGEST.MERGE {} {} {}{}",
        dice.name(destination),
        sources.len(),
        dice.names(&sources),
        if overrides { " OVERRIDE" } else { "" }
    );
    Operation::write(command, [&[destination], &sources[..]].concat(), move |values| {
        let Some(counts) = existing(values, &sources) else { return MISSING.into() };
        let kept = if overrides { 0 } else { number(values[destination]) };
        values[destination] = Some(Value::of(kept + counts.iter().sum::<u64>()));
        "OK".into()
    })
}
