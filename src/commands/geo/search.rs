//! `GEO.SEARCH`.

use super::error::GeoError;
use super::notation::{Unit, choose, length, position, reply_position};
use crate::structures::geo::{Hit, Index, MAX_VERTICES, Order, Polygon, Position, Query, Shape};
use host::{Arg, Args, Call, Reply, Result, clock};

const ORIGINS: &str = "FROMMEMBER and FROMLONLAT";
const SHAPES: &str = "BYRADIUS, BYBOX and BYPOLYGON";

#[derive(Clone, Copy)]
enum Origin<'a> {
    Member(Arg<'a>),
    Position(Position),
}

#[derive(Default)]
struct Options<'a> {
    origin: Option<Origin<'a>>,
    shape: Option<Shape>,
    unit: Option<Unit>,
    order: Option<Order>,
    count: Option<usize>,
    any: bool,
    details: Details,
}

/// What the reply tells of each member besides its name.
#[derive(Default, Clone, Copy)]
struct Details {
    distance: bool,
    score: bool,
    position: bool,
}

/// `GEO.SEARCH key [origin] [shape] [ASC | DESC] [COUNT count [ANY]] [WITH...]`
pub fn search(call: &mut Call) -> Result {
    let key = call.db.read(call.args.required()?);
    let index = key.get::<Index>()?;
    let Options { origin, shape, unit, order, count, any, details } =
        Options::parse(&mut call.args)?;
    let origin = match (origin, &shape) {
        (Some(origin), _) => origin,
        (None, Some(Shape::Polygon(polygon))) => Origin::Position(polygon.centre()),
        (None, _) => return Err(GeoError::NoOrigin.into()),
    };
    match count {
        None if any => return Err(GeoError::AnyWithoutCount.into()),
        None if shape.is_none() => return Err(GeoError::Unbounded.into()),
        _ => (),
    }

    // An index whose members have all expired is as good as gone.
    let now_ms = clock::now_ms();
    let Some(index) = index.filter(|index| index.len(now_ms) > 0) else {
        call.reply.array(0);
        return Ok(());
    };
    let origin = match origin {
        Origin::Position(position) => position,
        Origin::Member(name) => index
            .cell_of(name.bytes(), now_ms)
            .ok_or_else(|| GeoError::NoSuchMember(name.printable()))?
            .centre(),
    };
    let any = any && shape.is_some();
    let order = order.or((count.is_some() && !any).then_some(Order::NearestFirst));
    let (shape, unit) = (shape.unwrap_or(Shape::Globe), unit.unwrap_or(Unit::METRE));
    let query = Query { origin, shape, order, count: count.unwrap_or(usize::MAX), any };
    let hits = index.search(&query, now_ms);
    call.reply.array(hits.len());
    hits.for_each(|hit| details.reply(&mut call.reply, &hit, unit));
    Ok(())
}

impl<'a> Options<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.next() {
            if word.is("FROMLONLAT") {
                choose(&mut options.origin, Origin::Position(position(args)?), ORIGINS)?;
            } else if word.is("FROMMEMBER") {
                choose(&mut options.origin, Origin::Member(args.required()?), ORIGINS)?;
            } else if let Some((shape, unit)) = shape(word, args)? {
                options.unit = Some(unit);
                choose(&mut options.shape, shape, SHAPES)?;
            } else if word.is("ASC") {
                options.order = Some(Order::NearestFirst);
            } else if word.is("DESC") {
                options.order = Some(Order::FarthestFirst);
            } else if word.is("COUNT") {
                options.count = Some(args.required()?.integer("COUNT", 1..=i64::MAX)? as usize);
            } else if word.is("ANY") {
                options.any = true;
            } else if word.is("WITHDIST") {
                options.details.distance = true;
            } else if word.is("WITHHASH") {
                options.details.score = true;
            } else if word.is("WITHCOORD") {
                options.details.position = true;
            } else {
                return Err(word.unexpected());
            }
        }
        Ok(options)
    }
}

/// The shape that `word` introduces, if any, and the unit of the reply's distances.
fn shape(word: Arg, args: &mut Args) -> Result<Option<(Shape, Unit)>> {
    Ok(if word.is("BYRADIUS") {
        let (radius, unit) = (length(args, "radius")?, Unit::parse(args.required()?)?);
        Some((Shape::Circle { radius: radius * unit.metres }, unit))
    } else if word.is("BYBOX") {
        let (width, height) = (length(args, "width")?, length(args, "height")?);
        let unit = Unit::parse(args.required()?)?;
        Some((Shape::Box { width: width * unit.metres, height: height * unit.metres }, unit))
    } else if word.is("BYPOLYGON") {
        let count = args.required()?.integer("the number of vertices", 3..=MAX_VERTICES as i64)?;
        let vertices = (0..count).map(|_| position(args)).collect::<Result<Vec<_>>>()?;
        Some((Shape::Polygon(Polygon::new(&vertices)), Unit::METRE))
    } else {
        None
    })
}

impl Details {
    #[inline]
    fn reply(self, reply: &mut Reply, hit: &Hit, unit: Unit) {
        let details =
            [self.distance, self.score, self.position].map(usize::from).iter().sum::<usize>();
        if details > 0 {
            reply.array(1 + details);
        }
        reply.bulk(hit.name);
        if self.distance {
            unit.reply(reply, hit.metres());
        }
        if self.score {
            reply.optional(hit.cell.score(), Reply::count);
        }
        if self.position {
            reply_position(reply, hit.cell.centre());
        }
    }
}
