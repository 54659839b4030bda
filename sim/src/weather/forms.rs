//! Where each kind of fault can strike, and the lengths and forms that it takes.

use handsim_policy::Period;
use handsim_scenarios::{Fault, Injection, Point, Site};

use crate::{dice::Dice, play::STORE_TIMEOUT};

/// The first forms of `rogue-user` are about the request in hand: it comes again, as it was, from another or altered.
const REPEATS: u32 = 3;

/// When a fault begins, and how long it lasts.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Any,
    /// At once, for any length.
    Now,
    /// At once, and just long enough for another request to get ahead.
    Brief,
    /// At once, and until the lease has passed.
    Long,
    /// As soon as the request at this point has arrived, and until the lease has passed.
    Next,
    /// When the caller has given up on the store's verdict, and has not asked again.
    Doubt,
    /// Brief or long, so that the process is sometimes back in time to claim its own Run, and sometimes not.
    Away,
    /// At once, and again at each further try of its call.
    Stubborn,
}

pub fn draw(dice: &mut Dice, mut injection: Injection, timing: Timing, lease: Period) -> Injection {
    let fault = injection.fault;
    let brief = |dice: &mut Dice| Period::millis(20) + dice.millis_up_to(Period::millis(500));
    let length = match timing {
        Timing::Brief => brief(dice),
        Timing::Away if dice.one_in(2) => brief(dice),
        // Each takeover that follows may take a lease, and should still find the change.
        Timing::Long if fault == Fault::Deploy => lease + lease + dice.millis_up_to(Period(lease.0 * 6)),
        Timing::Long | Timing::Next | Timing::Away => lease + dice.millis_up_to(Period(lease.0 * 3)),
        _ if matches!(fault, Fault::EligibilityExpiry | Fault::Deploy) => dice.millis_up_to(Period(lease.0 * 4)),
        _ if fault == Fault::Duplicate && dice.one_in(2) => dice.millis_up_to(Period::millis(2)),
        _ => {
            let longest =
                dice.pick(&[Period::millis(20), Period::seconds(2), Period(lease.0 * 3), Period(lease.0 * 3)]);
            dice.millis_up_to(longest)
        }
    };
    let has_length = lasts(fault, lease).is_some() || matches!(fault, Fault::EligibilityExpiry | Fault::Deploy);
    injection.lasts = has_length.then_some(length);
    injection.after = match timing {
        Timing::Any if can_be_delayed(fault) && dice.one_in(2) => {
            let longest = dice.pick(&[Period::millis(5), Period::millis(500), lease]);
            dice.millis_up_to(longest)
        }
        Timing::Next => Period::millis(3),
        Timing::Doubt => STORE_TIMEOUT + dice.millis_up_to(Period::millis(80)),
        _ => Period::ZERO,
    };
    let forms = if (fault, timing) == (Fault::RogueUser, Timing::Doubt) { REPEATS } else { variants(fault) };
    injection.variant = dice.below(forms.into()) as u32;
    injection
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
        Fault::DamagedRecord => site == Some(Site::StoreClaim),
        Fault::SupplierOutage => matches!(point, Point::Tool(_)),
        Fault::EligibilityOutage | Fault::EligibilityMismatch => site == Some(Site::Eligibility),
        Fault::ModelDrift | Fault::RogueModel => matches!(point, Point::Model(_)),
        _ => true,
    }
}

/// The others last, or lie in wait, so they may be aimed at a later point than the one where they strike.
pub fn needs_its_point(fault: Fault) -> bool {
    fault.acts_on_request() || fault == Fault::ActorCrash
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
        Late | CrashBefore | CrashAfter | Crash | Stop => Some(Period::seconds(1)),
        StoreOutage | EligibilityOutage | SupplierOutage | PauseBefore | PauseAfter | Partition | ClockSkew => {
            Some(lease + lease)
        }
        LostRequest | LostAck | ActorCrash | LostNotification | EligibilityExpiry | EligibilityMismatch | Cancel
        | Deploy | ModelDrift | RogueModel | RogueUser | DamagedRecord => None,
    }
}

/// How many forms a fault has.
pub fn variants(fault: Fault) -> u32 {
    match fault {
        // Counted round the deployment's own narrowings.
        Fault::Deploy => 1000,
        Fault::RogueModel => 54,
        Fault::RogueUser => 14,
        Fault::DamagedRecord => crate::world::DAMAGES,
        Fault::ModelDrift | Fault::ClockSkew => 4,
        Fault::EligibilityMismatch | Fault::ActorCrash => 2,
        _ => 1,
    }
}

/// A fault that hits every story at once must not come more often just because there are more of them.
pub fn crowding(fault: Fault, stories: usize) -> u64 {
    use Fault::*;
    let hits_one_story = fault <= Duplicate
        || matches!(
            fault,
            LostNotification
                | DamagedRecord
                | EligibilityExpiry
                | EligibilityMismatch
                | Cancel
                | ModelDrift
                | RogueModel
                | RogueUser
        );
    if hits_one_story { 1 } else { stories.div_ceil(4) as u64 }
}

fn can_be_delayed(fault: Fault) -> bool {
    use Fault::*;
    matches!(fault, Crash | Stop | Partition | StoreOutage | EligibilityExpiry | Cancel | Deploy | RogueUser)
}
