use super::*;
use base::memory::{AtMost, Unlimited};
use base::simd::assert_levels_agree;
use base::stored::{Stored, check_codec, from_flat, to_flat};
use std::collections::BTreeSet;

type Ids = BTreeSet<u64>;

/// Ids in a few shards, as lists, plain bits and runs.
fn random_ids(random: &mut fastrand::Rng) -> Ids {
    let mut ids = Ids::new();
    // A container that is one run, or that stays plain bits unless others join it.
    if random.u8(..4) == 0 {
        let start = random.u64(..4) << SHARD_BITS;
        let one_in = [1, 4, 4][random.usize(..3)];
        ids.extend((start..start + (1 << 16)).filter(|_| random.u8(..one_in) == 0));
    }
    for _ in 0..random.usize(..4) {
        let start = random.u64(..4) << SHARD_BITS
            | [0, 70_000, (1 << SHARD_BITS) - 9000][random.usize(..3)];
        match random.u8(..3) {
            0 => ids.extend((0..random.usize(..40)).map(|_| start + random.u64(..200_000))),
            1 => ids.extend((0..7000).map(|_| start + random.u64(..14_001))),
            _ => ids.extend(start..start + random.u64(..12_000)),
        }
    }
    ids
}

fn as_string(ids: &Ids) -> Vec<u8> {
    let mut string = vec![0; ids.last().map_or(0, |last| *last as usize / 8 + 1)];
    ids.iter().for_each(|&id| string[id as usize / 8] |= 0x80 >> (id % 8));
    string
}

fn compressed(ids: impl IntoIterator<Item = u64>) -> Bitmap {
    let mut bitmap = Bitmap::default();
    bitmap.insert(&ids.into_iter().collect::<Vec<_>>());
    bitmap
}

fn stored(mut expression: Expression) -> Bitmap {
    let mut bitmap = Bitmap::default();
    while let Some((shard, piece)) = expression.next_piece().unwrap() {
        bitmap.push(shard, piece, &Unlimited).unwrap();
    }
    bitmap
}

fn packed(expression: Expression) -> Vec<u8> {
    let mut bytes = Vec::new();
    pack(expression, &mut bytes).unwrap();
    bytes
}

fn count(mut expression: Expression) -> u64 {
    std::iter::from_fn(|| expression.next_count().unwrap()).sum()
}

fn joining<'a>(op: Op, operands: impl IntoIterator<Item = Operand<'a>>) -> Expression<'a> {
    Expression::joining(op, operands.into_iter().map(Set::Stored)).unwrap()
}

fn unpacked(bytes: &[u8]) -> Result<Bitmap, DecodeError> {
    let (mut expression, mut bitmap) =
        (Expression::joining(Op::Or, [Set::Packed(bytes)])?, Bitmap::default());
    while let Some((shard, piece)) = expression.next_piece()? {
        bitmap.push(shard, piece, &Unlimited).unwrap();
    }
    Ok(bitmap)
}

fn reloaded(bitmap: &Bitmap) -> Bitmap {
    from_flat(&to_flat(bitmap), Bitmap::VERSION.into()).unwrap()
}

fn ids_of(bitmap: &Bitmap) -> Ids {
    Operand::Compressed(bitmap).page(0, usize::MAX).into_iter().collect()
}

fn alone(operand: Operand) -> Expression {
    joining(Op::Or, [operand])
}

#[test]
fn expressions_over_any_mix_equal_those_over_plain_sets() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let sets: Vec<_> = (0..random.usize(1..6)).map(|_| random_ids(&mut random)).collect();
        let ops: Vec<_> = [Op::Or]
            .into_iter()
            .chain(std::iter::repeat_with(|| Op::ALL[random.usize(..4)]))
            .take(sets.len())
            .collect();
        let expected = ops.iter().zip(&sets).fold(Ids::new(), |left, (op, right)| match op {
            Op::And => &left & right,
            Op::Or => &left | right,
            Op::Xor => &left ^ right,
            Op::Diff => &left - right,
        });

        let strings: Vec<_> = sets.iter().map(as_string).collect();
        let bitmaps: Vec<_> =
            strings.iter().map(|string| stored(alone(Operand::String(string)))).collect();
        let wires: Vec<_> =
            strings.iter().map(|string| packed(alone(Operand::String(string)))).collect();
        let forms =
            |index: usize| [Operand::String(&strings[index]), Operand::Compressed(&bitmaps[index])];
        let operands: Vec<_> =
            (0..sets.len()).map(|index| forms(index)[random.usize(..2)]).collect();
        let any_form = |index: usize| match random.u8(..3) {
            0 => Set::Packed(&wires[index]),
            _ => Set::Stored(operands[index]),
        };
        let terms: Vec<_> = (0..sets.len()).map(any_form).collect();
        let expression = || {
            let mut expression = Expression::default();
            for (&op, &set) in ops.iter().zip(&terms) {
                expression.push(op, set).unwrap();
            }
            expression
        };

        assert_eq!(count(expression()), expected.len() as u64, "{ops:?}");
        assert!(
            Operand::Compressed(&stored(expression()))
                .page(0, usize::MAX)
                .into_iter()
                .eq(expected.iter().copied()),
            "{ops:?}"
        );
        assert!(
            Operand::Compressed(&unpacked(&packed(expression())).unwrap())
                .page(0, usize::MAX)
                .into_iter()
                .eq(expected.iter().copied()),
            "{ops:?}"
        );
        let days: Vec<_> = operands.iter().copied().map(Some).chain([None]).collect();
        assert!(
            retained(terms[0], &days)
                .unwrap()
                .into_iter()
                .eq(sets.iter().map(|day| Some((&sets[0] & day).len() as u64)).chain([None]))
        );
        let from = random.u64(..5 << SHARD_BITS);
        for operand in forms(0) {
            for most in [1, 300, usize::MAX] {
                assert!(operand.page(from, most).iter().eq(sets[0].range(from..).take(most)));
            }
            assert!(
                [from, sets[0].first().copied().unwrap_or(0), u64::MAX]
                    .iter()
                    .all(|id| operand.contains(*id) == sets[0].contains(id))
            );
        }
    }
}

#[test]
fn every_vector_level_gives_the_same_sets() {
    let mut random = fastrand::Rng::with_seed(2);
    let [a, b] = [10_001, 7777]
        .map(|len| std::iter::repeat_with(|| random.u8(..)).take(len).collect::<Vec<_>>());
    let expression = |op| joining(op, [Operand::String(&a), Operand::String(&b)]);
    assert_levels_agree(|| {
        Op::ALL.map(|op| (count(expression(op)), to_flat(&stored(expression(op)))))
    });
}

#[test]
fn inserting_and_removing_count_the_changes_and_leave_no_empty_shard() {
    let mut bitmap = Bitmap::default();
    assert_eq!(bitmap.insert(&[0, 5, 5, 1 << 40, u64::MAX]), 4);
    assert_eq!(Operand::Compressed(&bitmap).page(1, 9), [5, 1 << 40, u64::MAX]);
    assert_eq!(bitmap.remove(&[5, 5, 6, 1 << 40, 0, u64::MAX]), 4);
    assert!(bitmap.is_empty());
}

#[test]
fn a_list_and_shards_of_the_same_ids_are_encoded_alike_through_any_changes() {
    let mut random = fastrand::Rng::with_seed(5);
    // Too many for their one shard, for their three, and for any list.
    for starts in [14..18, 14..21, 14..62] {
        let mut forms = [Bitmap::default(), Bitmap::Sharded(Default::default())];
        for round in 0..300 {
            let start = random.u64(1..4) << random.u8(starts.clone());
            let len = if round % 10 == 9 { 100 } else { random.usize(..20) };
            let ids: Vec<_> = (0..len).map(|_| start + random.u64(..200)).collect();
            let change = if random.u8(..4) == 0 { Bitmap::remove } else { Bitmap::insert };
            let [listed, sharded] =
                forms.each_mut().map(|form| (change(form, &ids), to_flat(form)));
            assert_eq!(listed, sharded);
            assert_eq!(to_flat(&reloaded(&forms[0])), listed.1);
        }
        assert!(matches!(forms[0], Bitmap::Sharded(_)));
    }
}

#[test]
fn a_list_that_loses_its_span_is_encoded_as_shards_are() {
    let (mut listed, sharded) = (compressed((0..200).chain([1 << 40])), compressed(0..200));
    assert!(matches!((&listed, &sharded), (Bitmap::Listed(_), Bitmap::Sharded(_))));
    listed.remove(&[1 << 40]);
    assert_eq!(to_flat(&listed), to_flat(&sharded));
    assert_eq!(ids_of(&reloaded(&listed)), (0..200).collect());
}

#[test]
fn a_list_takes_memory_for_its_ids_and_not_for_those_it_has_seen() {
    let mut bitmap = Bitmap::default();
    bitmap.insert(&(0..2000).map(|id| id % 100).collect::<Vec<_>>());
    assert_eq!(bitmap.heap_bytes(), 896);
    bitmap.remove(&(2..100).collect::<Vec<_>>());
    assert_eq!(bitmap.heap_bytes(), 0);
}

#[test]
fn the_id_that_ends_a_list_asks_for_the_memory_of_them_all() {
    let far_apart = |count: u64| compressed((0..count).map(|id| id << 40));
    assert!(far_apart(2047).reserve(&[1], &AtMost(100_000)).is_ok());
    assert!(far_apart(2048).reserve(&[1], &AtMost(100_000)).is_err());
}

#[test]
fn the_list_format_is_frozen() {
    assert_eq!(to_flat(&compressed([5, 0x0102])), b"\x05\0\0\0\0\0\0\0\x02\x05\0\x02\x01");
}

#[test]
fn plain_bits_are_stored_as_runs_wherever_that_is_smaller() {
    let mut random = fastrand::Rng::with_seed(6);
    for longest in [2, 8, 20, 31, 33, 36, 60, 5000] {
        let runs = [0, 1]
            .into_iter()
            .cycle()
            .flat_map(|bit| std::iter::repeat_n(bit, random.usize(1..longest)));
        let ids: Ids =
            (0..200_000).zip(runs).filter(|&(_, bit)| bit == 1).map(|(id, _)| id).collect();
        let [from_bits, from_ids] =
            [Operand::String(&as_string(&ids)), Operand::Compressed(&compressed(ids.clone()))]
                .map(|operand| to_flat(&stored(alone(operand))));
        assert!(from_bits == from_ids, "{longest}");
    }
}

#[test]
fn plain_bits_and_their_reloaded_copy_stay_alike_through_any_work() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut string: Vec<_> = (0..SHARD_BYTES + 12_000).map(|_| random.u8(..)).collect();
    string.extend([0; 9]);
    let dense = stored(alone(Operand::String(&string)));
    let mut forms = [reloaded(&dense), dense];
    let is_dense =
        |form: &Bitmap| matches!(Operand::Compressed(form).piece(1), Some(Piece::Dense(..)));
    assert_eq!(forms.each_ref().map(is_dense), [false, true]);

    // Three ids in a row take 6 bytes as a run and as a list; the fourth leaves them so.
    let start = (1 << SHARD_BITS) + 300_000;
    let mut runs = stored(alone(Operand::Compressed(&compressed(start..start + 4))));
    runs.remove(&[start]);
    let outcomes = |form: &Bitmap| {
        let operand = Operand::Compressed(form);
        let results =
            Op::ALL.map(|op| to_flat(&stored(joining(op, [operand, Operand::Compressed(&runs)]))));
        let exports = [Format::String, Format::Roaring32]
            .map(|format| operand.export(format, &Unlimited).unwrap());
        (to_flat(form), operand.count(), results, exports)
    };
    for change in [Bitmap::insert, Bitmap::remove, Bitmap::insert] {
        assert!(outcomes(&forms[0]) == outcomes(&forms[1]));
        let ids: Vec<_> = (0..50).map(|_| random.u64(..start)).collect();
        assert_eq!(change(&mut forms[0], &ids), change(&mut forms[1], &ids));
    }
}

#[test]
fn sparse_strings_travel_compressed() {
    let string = as_string(&(0..1000).map(|id| id * 100_000).collect());
    assert!(packed(alone(Operand::String(&string))).len() < 20_000);
}

#[test]
fn a_far_id_does_not_make_short_plain_bits_travel_as_a_whole_shard() {
    let (string, far) = ([0b0101_0101; CONTAINER_BYTES], compressed([(1 << SHARD_BITS) - 1]));
    let operands = [Operand::String(&string), Operand::Compressed(&far)];
    let wire = packed(joining(Op::Or, operands));
    assert!(wire.len() <= string.len() + 100);
    assert_eq!(Operand::Compressed(&unpacked(&wire).unwrap()).count(), 4 * string.len() as u64 + 1);
}

#[test]
fn exports_are_what_the_roaring_crate_reads_and_import_again() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..60 {
        let mut ids = random_ids(&mut random);
        let string = as_string(&ids);
        let narrow = stored(alone(Operand::String(&string)));
        assert_eq!(
            Operand::Compressed(&narrow).export(Format::String, &Unlimited).unwrap(),
            string
        );
        let blob = Operand::String(&string).export(Format::Roaring32, &Unlimited).unwrap();
        assert!(
            RoaringBitmap::deserialize_from(&blob[..])
                .unwrap()
                .iter()
                .map(u64::from)
                .eq(ids.iter().copied())
        );
        for (format, blob) in [(Format::Roaring32, &blob), (Format::String, &string)] {
            assert!(ids_of(&Bitmap::import(format, blob, &Unlimited).unwrap()) == ids);
        }

        ids.extend([u32::MAX.into(), (1 << 32) + round, u64::MAX]);
        let wide = compressed(ids.iter().copied());
        let blob = Operand::Compressed(&wide).export(Format::Roaring64, &Unlimited).unwrap();
        assert!(
            roaring::RoaringTreemap::deserialize_from(&blob[..])
                .unwrap()
                .iter()
                .eq(ids.iter().copied())
        );
        assert!(ids_of(&Bitmap::import(Format::Roaring64, &blob, &Unlimited).unwrap()) == ids);
        assert_eq!(
            Operand::Compressed(&wide).export(Format::Roaring32, &Unlimited),
            Err(FormatError::IdTooLarge((1 << 32) + round))
        );
    }
}

#[test]
fn a_full_range_stays_small() {
    let mut blob = Vec::new();
    convert::write_sparse(&RoaringBitmap::full(), &mut blob);
    let bitmap = Bitmap::import(Format::Roaring32, &blob, &Unlimited).unwrap();
    assert_eq!(count(alone(Operand::Compressed(&bitmap))), 1 << 32);
    assert!(to_flat(&bitmap).len() < 2 * blob.len());
    assert_eq!(Operand::Compressed(&bitmap).page(1 << 16, 2), [65_536, 65_537]);
}

#[test]
fn damaged_encodings_are_errors_or_sets() {
    let ids = (100..400).chain((0..50).map(|id| 70_000 + 3 * id)).chain([1 << 20, 1 << 50]);
    let bitmap = stored(alone(Operand::Compressed(&compressed(ids))));
    let exercise = |operand: Operand| {
        let expression = || {
            joining(Op::Xor, [operand, Operand::String(&[0x55; 100]), Operand::Compressed(&bitmap)])
        };
        assert_eq!(count(expression()), Operand::Compressed(&stored(expression())).count());
    };
    for original in [&bitmap, &compressed([0, 200, 1 << 30, u64::MAX])] {
        check_codec(original, |mut bitmap| {
            bitmap.insert(&[3, 401]);
            bitmap.remove(&[200, 70_000]);
            exercise(Operand::Compressed(&bitmap));
        });
    }

    let mut random = fastrand::Rng::with_seed(4);
    let (wire, blob) = (
        packed(alone(Operand::Compressed(&bitmap))),
        Operand::Compressed(&bitmap).export(Format::Roaring64, &Unlimited).unwrap(),
    );
    for _ in 0..3000 {
        let [wire, blob] = [&wire, &blob].map(|bytes| {
            let mut damaged = bytes
                [..if random.bool() { bytes.len() } else { random.usize(1..bytes.len()) }]
                .to_vec();
            let position = random.usize(..damaged.len());
            damaged[position] = random.u8(..);
            damaged
        });
        unpacked(&wire).iter().for_each(|bitmap| exercise(Operand::Compressed(bitmap)));
        Bitmap::import(Format::Roaring64, &blob, &Unlimited)
            .iter()
            .for_each(|bitmap| exercise(Operand::Compressed(bitmap)));
    }
}
