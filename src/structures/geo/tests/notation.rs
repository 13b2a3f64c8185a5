use super::super::geohash::Geohash;
use super::*;

#[test]
fn a_cell_is_within_half_a_metre_and_keeps_to_its_side_of_stocks_limit() {
    let mut random = Rng::with_seed(5);
    for _ in 0..50_000 {
        let position = awkward_position(&mut random);
        let cell = Cell::containing(position);
        assert!(position.metres_to(cell.centre()) < 0.5, "{position:?}");
        assert_eq!(Cell::containing(cell.centre()), cell);
        assert_eq!(cell.score().is_some(), position.lat.abs() <= 85.05112878);
        assert!(cell.score().is_none_or(|score| Cell::from_score(score as f64) == Some(cell)));
    }
    for score in [-1.0, 0.5, 2e16, 1e300, f64::INFINITY] {
        assert_eq!(Cell::from_score(score), None);
    }
}

#[test]
fn a_geohash_bounds_its_position_and_borders_on_its_neighbours() {
    let mut random = Rng::with_seed(6);
    for _ in 0..20_000 {
        let position = awkward_position(&mut random);
        let hash = Geohash::containing(position, random.usize(1..=12));
        assert_eq!(Geohash::parse(&hash.text().to_ascii_uppercase()), Some(hash));
        let [centre, low, high] = hash.centre_and_corners();
        assert!((low.lon..=high.lon).contains(&position.lon), "{position:?}");
        assert!((low.lat..=high.lat).contains(&position.lat), "{position:?}");
        for (neighbour, bearing) in hash.neighbours().into_iter().zip((0..360).step_by(45)) {
            let (east, north) = f64::from(bearing).to_radians().sin_cos();
            let lon = wrapped(centre.lon + east.round() * (high.lon - low.lon));
            let expected = Position::new(lon, centre.lat + north.round() * (high.lat - low.lat));
            assert_eq!(neighbour.map(|hash| hash.centre_and_corners()[0]), expected);
        }
    }
}
