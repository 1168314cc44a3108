//! Players dig for gold and trade it, and no crash, panic or quick second login copies or loses a traded coin.
//!
//! `cargo run --example trade -- serve` keeps the gold in `trade.gold`. A login needs no password.
//!
//! Jobs run in any order, so they must not carry the balances. If A pays B and B pays C, and only the second save
//! lands, the coin exists twice. So a hook *stages* what it changed, and a job writes all that has been staged.

use mapbound::{CharacterId, Error, prelude::*};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const FIRST_GOLD: u64 = 100;

#[derive(Encode, Decode)]
enum Request {
    #[message(op = 2)]
    Dig,
    #[message(op = 3)]
    Give { to: u64, amount: u64 },
}

#[derive(Debug, PartialEq, Encode, Decode)]
enum Reply {
    #[message(op = 100)]
    Refused(String),
    #[message(op = 101)]
    Gold(u64),
    /// The gift is on disk.
    #[message(op = 102)]
    Gave { amount: u64 },
    /// The same news for the recipient, unless the giver has left first.
    #[message(op = 103)]
    Received { from: u64, amount: u64 },
}

/// A client's first message is its character's number.
fn login(store: &Arc<Store>, cx: &mut LoginContext) -> Result<Step<Trader>> {
    let (character, store) = (CharacterId(cx.message()?), store.clone());
    cx.claim_character(character);
    // Until the claim is held, an earlier session may still change the gold.
    Ok(Step::then(move |_| {
        let gold = store.load(character)?.unwrap_or(FIRST_GOLD);
        Ok(Step::enter(0, Trader { character, gold, store }))
    }))
}

struct Trader {
    character: CharacterId,
    gold: u64,
    store: Arc<Store>,
}

impl Player for Trader {
    type Message<'a> = Request;

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Gold(self.gold));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        match request {
            // One coin is not worth a write. It is saved with the next trade, or on leaving.
            Request::Dig => {
                self.gold = self.gold.saturating_add(1);
                cx.reply(Reply::Gold(self.gold));
            }
            Request::Give { to, amount } => match self.give(cx, CharacterId(to), amount) {
                Ok(gift) => self.save(cx, gift),
                Err(why) => cx.reply(Reply::Refused(why.into())),
            },
        }
        Ok(())
    }

    /// A player tainted by a panic never gets here, and so falls back to what was last staged.
    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        if let Leave::Ended(_) = why {
            self.store.stage([(self.character, self.gold)]);
            let store = self.store.clone();
            // Nobody is left to hear the result. The shard logs a failure, and the next flush makes up for it.
            cx.spawn(move || store.flush());
        }
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string()));
    }
}

impl Trader {
    fn give(&mut self, cx: &mut PlayerContext<Self>, to: CharacterId, amount: u64) -> Result<Gift, &'static str> {
        let other = cx.find(to).and_then(|id| cx.others().get_mut(id)).ok_or("no other such player is here")?;
        let left = self.gold.checked_sub(amount).filter(|_| amount > 0).ok_or("give from 1 to all of your gold")?;
        other.gold = other.gold.checked_add(amount).ok_or("their purse is full")?;
        self.gold = left;
        // Last, and both at once: a panic before this line undoes the whole trade, and one after it undoes nothing.
        self.store.stage([(self.character, self.gold), (to, other.gold)]);
        Ok(Gift { to, amount })
    }

    fn save(&self, cx: &mut PlayerContext<Self>, gift: Gift) {
        let store = self.store.clone();
        let saved = cx.job(move || store.flush(), move |result| Saved(gift, result));
        cx.hold_input_until(saved);
    }
}

/// A trade that is made, but not known to be on disk. As an event, it asks for another try.
struct Gift {
    to: CharacterId,
    amount: u64,
}

struct Saved(Gift, Result);

impl PlayerEvent<Saved> for Trader {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Saved(gift, result): Saved) -> Result {
        if result.is_ok() {
            cx.reply(Reply::Gave { amount: gift.amount });
            cx.send_anywhere(gift.to, Reply::Received { from: self.character.0, amount: gift.amount });
        } else {
            // The trade cannot be taken back, since the recipient may have spent the gold.
            let retry = cx.after(Duration::from_secs(1), gift);
            cx.hold_input_until(retry);
        }
        result
    }
}

impl PlayerEvent<Gift> for Trader {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, gift: Gift) -> Result {
        self.save(cx, gift);
        Ok(())
    }
}

struct Market;

impl Scene for Market {
    type Player = Trader;
}

fn game(store: Arc<Store>) -> Game<Trader> {
    Game::new(move |cx| login(&store, cx)).map(0, || Market)
}

fn main() -> Result<ExitCode> {
    Ok(game(Store::open(Path::new("trade.gold"))?).main())
}

type Purses = BTreeMap<CharacterId, u64>;

/// A file with a line for each character. Every write replaces it whole, which suits only a small game.
struct Store {
    path: PathBuf,
    /// Never locked during a write, so a hook does not wait for the disk.
    staged: Mutex<Purses>,
    /// Locked throughout a write, so an older state cannot replace a newer one.
    image: Mutex<Image>,
}

struct Image {
    purses: Purses,
    on_disk: bool,
}

impl Store {
    fn open(path: &Path) -> Result<Arc<Self>> {
        let purses = read(path).map_err(|error| error.context(format!("cannot read {}", path.display())))?;
        let image = Mutex::new(Image { purses, on_disk: true });
        Ok(Arc::new(Self { path: std::path::absolute(path)?, staged: Mutex::default(), image }))
    }

    /// Adds balances that reach the disk together, and never ahead of those staged before them.
    fn stage<const N: usize>(&self, purses: [(CharacterId, u64); N]) {
        self.staged.lock().unwrap().extend(purses);
    }

    /// Blocks until all that was staged is on disk. After a failure, the next call writes it.
    fn flush(&self) -> Result {
        let mut image = self.image.lock().unwrap();
        let staged = std::mem::take(&mut *self.staged.lock().unwrap());
        if !(staged.is_empty() && image.on_disk) {
            image.purses.extend(staged);
            let written = write(&self.path, &image.purses);
            image.on_disk = written.is_ok();
            written.map_err(|error| Error::new(error).context(format!("cannot write {}", self.path.display())))?;
        }
        Ok(())
    }

    /// The last session's save may have failed, so this flushes first.
    fn load(&self, character: CharacterId) -> Result<Option<u64>> {
        self.flush()?;
        Ok(self.image.lock().unwrap().purses.get(&character).copied())
    }
}

fn read(path: &Path) -> Result<Purses> {
    let text = if path.try_exists()? { fs::read_to_string(path)? } else { String::new() };
    let parse = |(character, gold): (&str, &str)| Some((CharacterId(character.parse().ok()?), gold.parse().ok()?));
    let malformed = |line| Error::msg(format!("expected a character's number and its gold, not {line:?}"));
    text.lines().map(|line| line.split_once(' ').and_then(parse).ok_or_else(|| malformed(line))).collect()
}

/// A crash leaves the old file or the new one.
fn write(path: &Path, purses: &Purses) -> io::Result<()> {
    let text: String = purses.iter().map(|(character, gold)| format!("{} {gold}\n", character.0)).collect();
    let draft = path.with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(path.with_file_name("."))?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mapbound::testing::{Client, Sim};
    use tempfile::TempDir;

    /// A shard with characters 0 to 2 online.
    fn start(game: fn(Arc<Store>) -> Game<Trader>, seed: u64) -> (Sim, [Client; 3], TempDir) {
        let folder = TempDir::new().unwrap();
        let mut sim = Sim::new(game(Store::open(&folder.path().join("gold")).unwrap()), seed);
        let clients = [0, 1, 2].map(|character| log_in(&mut sim, character, FIRST_GOLD));
        (sim, clients, folder)
    }

    #[track_caller]
    fn log_in(sim: &mut Sim, character: u64, gold: u64) -> Client {
        let client = sim.connect();
        sim.send(client, character);
        assert_eq!(sim.recv::<Reply>(client), Reply::Gold(gold));
        client
    }

    /// What a crash at this moment would leave.
    fn on_disk(folder: &TempDir) -> [u64; 3] {
        let purses = read(&folder.path().join("gold")).unwrap();
        [0, 1, 2].map(|character| purses.get(&CharacterId(character)).copied().unwrap_or(FIRST_GOLD))
    }

    #[test]
    fn a_trade_is_confirmed_and_input_resumes_only_once_it_is_on_disk() {
        let (mut sim, [a, b, _], folder) = start(game, 1);
        let obstacle = folder.path().join("gold.new");
        fs::create_dir(&obstacle).unwrap();
        sim.send(a, Request::Give { to: 1, amount: 30 });
        sim.send(a, Request::Dig);
        assert!(!sim.run_until(Duration::from_secs(10), |sim| sim.has_message(a) || sim.has_message(b)));
        fs::remove_dir(obstacle).unwrap();
        assert_eq!(sim.recv::<Reply>(a), Reply::Gave { amount: 30 });
        assert_eq!(on_disk(&folder), [70, 130, 100]);
        assert_eq!(sim.recv::<Reply>(a), Reply::Gold(71));
        assert_eq!(sim.recv::<Reply>(b), Reply::Received { from: 0, amount: 30 });
        sim.stop().unwrap();
        assert_eq!(on_disk(&folder), [71, 130, 100]);
    }

    #[test]
    fn racing_saves_keep_the_total_on_disk_at_every_moment() {
        for seed in 0..10 {
            let (mut sim, clients, folder) = start(game, seed);
            sim.set_jitter(Duration::from_secs(1));
            for (client, to, amount) in [(0, 1, 1), (1, 2, 2), (2, 0, 4)].repeat(5) {
                sim.send(clients[client], Request::Give { to, amount });
            }
            let torn = sim.run_until(Duration::from_secs(30), |_| on_disk(&folder).iter().sum::<u64>() != 300);
            assert_eq!((torn, on_disk(&folder)), (false, [115, 95, 90]), "seed {seed}");
        }
    }

    #[test]
    fn a_second_login_finds_gold_whose_save_has_not_landed() {
        let (mut sim, [a, ..], _folder) = start(game, 1);
        sim.fail_next_job();
        sim.send(a, Request::Dig);
        sim.disconnect(a);
        log_in(&mut sim, 0, 101);
    }

    #[test]
    fn a_bad_gift_is_refused_and_changes_nothing() {
        let (mut sim, [a, ..], folder) = start(game, 1);
        for (to, amount) in [(0, 1), (9, 1), (1, 0), (1, 101), (1, u64::MAX)] {
            sim.send(a, Request::Give { to, amount });
            assert!(matches!(sim.recv(a), Reply::Refused(_)), "{amount} to {to}");
        }
        sim.stop().unwrap();
        assert_eq!(on_disk(&folder), [100; 3]);
    }

    /// A scene with a bug: a dig robs everyone, then panics.
    struct Cursed;

    impl Scene for Cursed {
        type Player = Trader;

        fn on_message(
            &mut self,
            _: &mut SceneContext<Self>,
            players: &mut Players<Trader>,
            _: PlayerId,
            request: Request,
        ) -> Result<Flow> {
            let Request::Dig = request else { return Ok(Flow::Pass) };
            players.iter_mut().for_each(|(_, trader)| trader.gold = 0);
            panic!("cursed");
        }
    }

    #[test]
    fn a_panic_keeps_a_finished_trade_and_saves_nothing_half_done() {
        let (mut sim, [a, b, _], folder) = start(|store| Game::new(move |cx| login(&store, cx)).map(0, || Cursed), 1);
        sim.allow_panics();
        sim.fail_next_job();
        sim.send(a, Request::Give { to: 1, amount: 30 });
        sim.run_for(Duration::from_millis(500));
        sim.send(b, Request::Dig);
        assert_eq!(sim.recv::<Reply>(a), Reply::Refused(Reason::Panic.to_string()));
        log_in(&mut sim, 1, 130);
        assert_eq!(on_disk(&folder), [70, 130, 100]);
    }
}
