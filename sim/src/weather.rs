//! What a seed decides about faults: which kinds are on, how often each strikes, and how hard.

use handsim_policy::Period;
use handsim_scenarios::{Chaos, Fault, Injection, Point, Site};
use strum::IntoEnumIterator;

use crate::dice::Dice;

/// Rates are out of this many points.
const SCALE: u64 = 10_000 * WHOLE;
/// Rates are finer by this much than they are written, so that they can be shared among many stories.
const WHOLE: u64 = 1_000;
const FAULTS_PER_STORY: usize = 8;

/// A seed with few kinds of fault goes deeper than one with all, which would mostly get in each other's way.
pub struct Weather {
    rates: Vec<(Fault, u64)>,
    /// Of all the rates. Most rolls are above it.
    sum: u64,
    /// After this many the world heals.
    remaining: usize,
    lease: Period,
}

impl Weather {
    pub fn draw(dice: &mut Dice, chaos: &Chaos, stories: usize, lease: Period) -> Self {
        let calm = dice.one_in(16);
        // A scenario that allows only a few kinds wants them in most seeds.
        let allowed = Fault::iter().filter(|fault| chaos.allows(*fault)).count() as u64;
        let kinds = dice.pick(&[2, 4, 6, 12]).min(allowed * 3 / 4).max(1);
        let mut rate = |fault| {
            let (on, strength) = (dice.below(allowed) < kinds, dice.pick(&[1, 2, 4, 8]));
            (on && !calm && chaos.allows(fault))
                .then_some((fault, base_rate(fault) * strength * WHOLE / crowding(fault, stories)))
        };
        let rates: Vec<_> = Fault::iter().filter_map(&mut rate).collect();
        Self {
            sum: rates.iter().map(|(_, rate)| rate).sum(),
            rates,
            remaining: FAULTS_PER_STORY * (stories + 1),
            lease,
        }
    }

    /// The fault that strikes at this point, if any. `repeatable` is whether the request may be duplicated.
    pub fn strike(&mut self, dice: &mut Dice, point: &Point, nth: u32, repeatable: bool) -> Option<Injection> {
        // Reads are many and change nothing, so they would soak up the faults.
        let is_read =
            matches!(point, Point::Fixed(Site::StoreRead | Site::ClientRead | Site::StoreOpen | Site::ClientOpen));
        let roll = dice.below(if is_read { SCALE * 4 } else { SCALE });
        if roll < self.sum { self.choose(roll, dice, point, nth, repeatable) } else { None }
    }

    #[cold]
    fn choose(
        &mut self,
        mut roll: u64,
        dice: &mut Dice,
        point: &Point,
        nth: u32,
        repeatable: bool,
    ) -> Option<Injection> {
        let (fault, _) =
            *self.rates.iter().filter(|(fault, _)| bites(*fault, point, repeatable)).find(|(_, rate)| {
                let hit = roll < *rate;
                roll = roll.saturating_sub(*rate);
                hit
            })?;
        self.remaining = self.remaining.checked_sub(1)?;
        let mut injection = Injection::new(fault, point.clone(), nth);
        // Half of all troubles outlast a lease.
        let spans = [Period::millis(20), Period::seconds(2), Period(self.lease.0 * 3), Period(self.lease.0 * 3)];
        let longest = if fault == Fault::Duplicate && dice.one_in(2) { Period::millis(2) } else { dice.pick(&spans) };
        injection.lasts = lasts(fault, self.lease).map(|_| dice.millis_up_to(longest));
        if matches!(fault, Fault::EligibilityExpiry | Fault::Deploy) {
            injection.lasts = Some(dice.millis_up_to(Period(self.lease.0 * 4)));
        }
        if can_be_delayed(fault) && dice.one_in(2) {
            let longest = dice.pick(&[Period::millis(5), Period::millis(500), self.lease]);
            injection.after = dice.millis_up_to(longest);
        }
        injection.variant = dice.below(variants(fault).into()) as u32;
        Some(injection)
    }
}

/// Whether a fault at this point has something to act on right there.
pub fn bites(fault: Fault, point: &Point, repeatable: bool) -> bool {
    let site = if let Point::Fixed(site) = point { Some(*site) } else { None };
    let at_store = site.is_some_and(|site| site >= Site::StoreRead);
    match fault {
        _ if fault.acts_on_request() => site != Some(Site::Step) && (repeatable || fault != Fault::Duplicate),
        Fault::ActorCrash => is_reached_by_an_actor(point),
        Fault::Partition | Fault::StoreOutage => at_store,
        Fault::LostNotification => matches!(site, Some(Site::StoreRespond | Site::StoreCorrect)),
        Fault::SupplierOutage => matches!(point, Point::Tool(_)),
        Fault::EligibilityOutage | Fault::EligibilityMismatch => site == Some(Site::Eligibility),
        Fault::ModelDrift | Fault::RogueModel => matches!(point, Point::Model(_)),
        _ => true,
    }
}

/// A client's request may read, open a Conversation or amend Memory with no actor involved.
pub fn is_reached_by_an_actor(point: &Point) -> bool {
    let Point::Fixed(site) = point else { return true };
    *site >= Site::Eligibility && !matches!(site, Site::StoreRead | Site::StoreOpen | Site::StoreMemory)
}

/// How long a fault lasts when its file does not say. `None` is a fault with no length, or one that stays.
pub fn lasts(fault: Fault, lease: Period) -> Option<Period> {
    use Fault::*;
    match fault {
        Duplicate => Some(Period::ZERO),
        Late | CrashBefore | CrashAfter | Crash => Some(Period::seconds(1)),
        StoreOutage | EligibilityOutage | SupplierOutage | PauseBefore | PauseAfter | Partition | ClockSkew => {
            Some(lease + lease)
        }
        LostRequest | LostAck | ActorCrash | LostNotification | EligibilityExpiry | EligibilityMismatch | Cancel
        | Deploy | ModelDrift | RogueModel | RogueUser => None,
    }
}

/// How many forms a fault has.
pub fn variants(fault: Fault) -> u32 {
    match fault {
        // Counted round the deployment's own narrowings.
        Fault::Deploy => 1000,
        Fault::RogueModel => 54,
        Fault::RogueUser => 14,
        Fault::ModelDrift | Fault::ClockSkew => 4,
        Fault::EligibilityMismatch | Fault::ActorCrash => 2,
        _ => 1,
    }
}

/// A fault that hits every story at once must not come more often just because there are more of them.
fn crowding(fault: Fault, stories: usize) -> u64 {
    use Fault::*;
    let hits_one_story = fault <= Duplicate
        || matches!(
            fault,
            LostNotification | EligibilityExpiry | EligibilityMismatch | Cancel | ModelDrift | RogueModel | RogueUser
        );
    if hits_one_story { 1 } else { stories.div_ceil(4) as u64 }
}

fn can_be_delayed(fault: Fault) -> bool {
    use Fault::*;
    matches!(fault, Crash | Partition | StoreOutage | EligibilityExpiry | Cancel | Deploy | RogueUser)
}

/// A fault that has few points to strike at strikes more often at each.
fn base_rate(fault: Fault) -> u64 {
    use Fault::*;
    match fault {
        LostNotification => 1000,
        EligibilityOutage | EligibilityMismatch | SupplierOutage => 250,
        ModelDrift | RogueModel => 200,
        LostRequest | LostAck | Late | Duplicate => 80,
        CrashBefore | CrashAfter | PauseBefore | PauseAfter | ActorCrash | RogueUser => 40,
        Crash | Partition | StoreOutage | EligibilityExpiry | ClockSkew | Cancel | Deploy => 25,
    }
}
