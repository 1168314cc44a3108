//! The reactor's half of a turn: read a map's sockets just before it, write them just after, and do as it asks.
//!
//! Reading and writing within moments finds the kernel's state for each socket still in cache.

use super::Hub;
use super::cluster::scene_key;
use super::journal::Asker;
use super::maps::{MapKey, MapSlot, Tick};
use crate::Reason;
use crate::link::{Net, Phase};
use crate::store::Query;
use mapbound_scene::host::{Audience, Command, Hook, Notice, Output, Turn};
use std::mem::{swap, take};
use std::time::Duration;

/// How long a turn may run before the log names it, and how often that is checked.
const STUCK_AFTER: Duration = Duration::from_secs(1);

impl<N: Net> Hub<N> {
    pub(super) fn start_due_turns(&mut self) {
        let mut polled = [false; Phase::COUNT];
        while self.may_play()
            && let Some((mut tick, turn)) = self.maps.poll_due(self.links.now)
        {
            self.confirm_departures(tick.key);
            if !self.stopping && (turn == Turn::Tick || (turn == Turn::Errands && self.maps.slots[tick.key].closing)) {
                self.read_input(tick.key, &mut polled);
            }
            if turn == Turn::Tick {
                self.measure_rooms(tick.key);
            }
            let slot = &mut self.maps.slots[tick.key];
            self.maps.totals.blueprints[slot.plan].skipped += slot.load(&mut tick, turn, self.links.now);
            if self.stopping && turn == Turn::Tick {
                tick.input.beat.turn = Turn::Errands;
            }
            tick.input.paused = self.journal.paused;
            self.ticks.push_back(tick);
        }
    }

    /// `polled` has the phases whose sockets have just been asked.
    #[inline]
    pub(super) fn read_input(&mut self, key: MapKey, polled: &mut [bool; Phase::COUNT]) {
        let slot = &self.maps.slots[key];
        if slot.stats.players == 0 {
            return;
        } else if !std::mem::replace(&mut polled[usize::from(slot.phase.0)], true) {
            self.links.poll_phase(slot.phase, |player| self.sessions.mark_readable(player, &mut self.maps));
        }
        // Reading lists a player again when some of its input is over budget.
        let listed = self.maps.slots[key].readers.len();
        for index in 0..listed {
            self.read_session(self.maps.slots[key].readers[index], key);
        }
        self.maps.slots[key].readers.drain(..listed);
    }

    /// Tells a map how much each of its throttled players can be sent.
    fn measure_rooms(&mut self, key: MapKey) {
        let MapSlot { throttled, pending, timing, .. } = &mut self.maps.slots[key];
        throttled.retain(|&player| {
            let Some(session) = self.sessions.get(player).filter(|session| session.map == key) else { return false };
            pending.rooms.extend(self.links.room(session.connection, timing.pace.period).map(|room| (player, room)));
            self.links.is_throttled(session.connection)
        });
    }

    pub(super) fn finish_turn(&mut self, mut tick: Box<Tick>) {
        let (key, turn, now) = (tick.key, tick.input.beat.turn, self.now());
        self.record(&tick);
        let output = tick.map.output();
        self.carry_out(key, output);
        let slot = &mut self.maps.slots[key];
        slot.timing.alarm = output.alarm;
        let mut rivals = if turn == Turn::Tick { take(&mut slot.rivals[1]) } else { Vec::new() };
        if output.closed {
            rivals.append(&mut slot.rivals[0]);
            self.free_map(tick);
        } else if turn == Turn::Travel && !output.mail.is_empty() {
            slot.tick = Some(tick);
            self.maps.flush_soon(key, now);
        } else {
            slot.tick = Some(tick);
            self.maps.reschedule(key, now);
        }
        rivals.into_iter().for_each(|id| self.contend(id, false));
    }

    fn carry_out(&mut self, key: MapKey, output: &mut Output) {
        for parcel in output.mail.parcels() {
            if let Some(session) = self.sessions.get(parcel.to()) {
                self.links.send_parcel(session.connection, parcel);
                self.note_throttling(parcel.to());
            }
        }
        if !output.transaction.is_empty() {
            self.append(take(&mut output.transaction));
        }
        self.links.stats.hook_errors += output.errors;
        self.links.stats.hook_panics += output.panics.len() as u64;
        self.trouble.panic = output.panics.pop().or(self.trouble.panic.take());
        self.trouble.error = output.error_logged.take().or(self.trouble.error.take());
        output.ended.iter().for_each(|ended| self.finish_session(ended));
        if output.closing {
            self.maps.close(key, Reason::MapClosed, self.links.now);
        }
        let travellers: Audience = output.departures.iter().flat_map(|(_, party)| party).map(|it| it.id).collect();
        if !output.departures.is_empty() {
            self.settle_topics(output);
            let (letters, pending) = (self.take_letters(key, &travellers), &mut self.maps.slots[key].pending);
            output.departures.iter_mut().flat_map(|(_, party)| party).for_each(|it| pending.hand_to(it));
            output.departures.drain(..).for_each(|(journey, party)| self.forward(journey, party));
            letters.into_iter().for_each(|letter| self.redirect(letter));
        }
        output.blamed.iter().for_each(|&player| self.blame(player));
        output.commands.drain(..).for_each(|command| self.obey(command));
        output.ended.iter().map(|ended| ended.id).chain(travellers).for_each(|player| self.release_if_done(player));
    }

    /// Those who leave the shard take their topics along, so what this turn did to those cannot wait for its place.
    fn settle_topics(&mut self, Output { departures, commands, .. }: &mut Output) {
        let abroad = departures.iter().filter(|(journey, _)| journey.abroad.is_some());
        let emigrants: Audience = abroad.flat_map(|(_, party)| party).map(|it| it.id).collect();
        let is_theirs = |command: &mut Command| match command {
            Command::Subscribe(player, _) | Command::Unsubscribe(player, _) => emigrants.contains(player),
            _ => false,
        };
        commands.extract_if(.., is_theirs).for_each(|command| self.obey(command));
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Request(request, asker) => self.handle_request(request, asker),
            Command::Job(job) => self.queue_job(*job),
            Command::Ask(asker, key, verb, timeout) => self.ask_for_hook(asker, key, verb, timeout),
            Command::Forget(ticket) => {
                self.tuples.forget(ticket);
                self.desks.forget(ticket);
            }
            Command::FindCharacter(asker, name) => self.journal.ask(Asker::Hook(asker), Query::FindCharacter(name)),
            Command::Restore(found) => self.tuples.space.restore(*found),
            Command::Subscribe(player, topic) => self.subscribe(player, &topic),
            Command::Unsubscribe(player, topic) => self.unsubscribe(player, &topic),
            Command::Publish(topic, message) => {
                self.publish(&topic, &message);
                self.publish_abroad(topic, message);
            }
            Command::FindOnline(asker, who) => self.find_online(asker, &who),
            Command::Travel(journey, place) => self.apply(*journey, place),
            Command::Verdict(journey, verdict) => self.handle_verdict(*journey, verdict),
            Command::SetRate(player, rate) => self.set_rate(player, rate),
            Command::Pause(player, paused) => self.sessions.set_paused(player, paused, &mut self.maps),
        }
        self.answer_waiters();
    }

    fn record(&mut self, tick: &Tick) {
        self.maps.in_flight -= 1;
        self.maps.loads[tick.thread] += tick.took;
        let MapSlot { id, plan, stats, load, timing, overruns_logged, .. } = &mut self.maps.slots[tick.key];
        let blueprint = &mut self.maps.totals.blueprints[*plan];
        if tick.input.beat.turn == Turn::Tick {
            (stats.ticks, stats.last_tick) = (stats.ticks + 1, tick.took);
            blueprint.add_tick(tick.took);
        }
        load.add(tick.took, self.links.now);
        self.maps.totals.threads[tick.thread].busy += tick.took;
        stats.busy += tick.took;
        stats.thread = tick.thread;
        if tick.took > timing.pace.period {
            stats.overruns += 1;
            blueprint.overruns += 1;
            if let Some(suppressed) = overruns_logged.admit(self.links.now) {
                let (blueprint, took, period) = (&self.maps.plans[*plan].name, tick.took, timing.pace.period);
                tracing::warn!(map = id.0, blueprint, ?took, ?period, suppressed, "a tick took longer than its period");
            }
        }
    }

    /// Forgets a closed map, and answers what was still on its way to it.
    pub(super) fn free_map(&mut self, tick: Box<Tick>) {
        let save = self.maps.save_of(tick.key).filter(|_| self.cluster.is_some()).cloned();
        let pending = self.maps.remove(tick.key).pending;
        if let Some(save) = save.filter(|save| !self.maps.uses_save(save)) {
            self.journal.release(scene_key(&save), self.links.now);
        }
        for notice in pending.notices {
            match notice {
                Notice::Letter(letter) => self.give_up(letter),
                Notice::Publications(..) | Notice::Refused(..) => {}
                Notice::Arrive(_) => unreachable!("a map does not close while players are landing"),
            }
        }
        for journey in pending.journeys.inbound.into_iter().chain(pending.journeys.outbound) {
            self.handle_verdict(journey, Err(crate::TravelError::Closing));
        }
        self.discard(tick);
    }

    /// Names the maps that are stuck in a hook, and lets old load fade.
    pub(super) fn watch_turns(&mut self) {
        let now = self.now();
        if now < self.next_watch {
            return;
        }
        self.next_watch = now + STUCK_AFTER;
        self.maps.loads.iter_mut().for_each(|load| *load /= 2);
        // Maps that only wait for a thread are the victims, and there can be thousands.
        let is_stuck = |slot: &&MapSlot| {
            slot.tick.is_none() && now - slot.timing.started >= STUCK_AFTER && slot.probe.get() != Hook::Waiting
        };
        for slot in self.maps.slots.values().take_while(|_| self.maps.in_flight > 0).filter(is_stuck) {
            let (blueprint, hook) = (&self.maps.plans[slot.plan].name, slot.probe.get().name());
            tracing::error!(map = slot.id.0, blueprint, hook, time = ?now - slot.timing.started, "a map is stuck");
        }
    }
}

impl MapSlot {
    /// Gives a map the input for a turn, and tells how many ticks it has skipped.
    fn load(&mut self, tick: &mut Tick, turn: Turn, now: Duration) -> u64 {
        if turn == Turn::Travel {
            swap(&mut self.pending.journeys, &mut tick.input.journeys);
        } else {
            swap(&mut self.pending, &mut tick.input);
            self.mailbox_bytes = 0;
            tick.input.last = self.closing && self.landing == 0 && !self.lingers;
        }
        if turn != Turn::Tick {
            tick.input.beat = self.timing.pace.between(turn, now);
            return 0;
        }
        self.rivals.swap(0, 1);
        let skipped;
        (tick.input.beat, skipped) = self.timing.pace.begin(now);
        self.stats.skipped += skipped;
        if skipped > 0
            && let Some(suppressed) = self.skips_logged.admit(now)
        {
            tracing::warn!(map = self.id.0, skipped, suppressed, "a map fell behind and skipped ticks");
        }
        skipped
    }
}
