//! Answers that go to callbacks, and watches.

use crate::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};

fn forward(to: &Sender<Answer>) -> impl FnMut(&mut Client, Answer) + Send + 'static {
    let to = to.clone();
    move |_, answer| to.send(answer).unwrap()
}

fn drain(answers: &Receiver<Answer>) -> Vec<Answer> {
    answers.try_iter().collect()
}

#[test]
fn callbacks_run_once_during_a_sync_in_the_order_of_their_answers() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    let tickets = [1, 2, 3].map(|id| client.take(id).unwrap());
    tickets[..2].iter().for_each(|&ticket| client.on_answer(ticket, forward(&sender)).unwrap());
    assert_eq!(client.on_answer(tickets[0], forward(&sender)), Err(Error::UnknownTicket));
    [3, 2, 1].into_iter().for_each(|id| _ = client.out(id, &[id as u8]).unwrap());
    settle(&mut client);
    client.on_answer(tickets[2], forward(&sender)).unwrap();
    assert_eq!(drain(&answers), [tuple([2]), tuple([1])]);
    client.sync_within(Duration::MAX).unwrap();
    assert_eq!(drain(&answers), [tuple([3])]);
    assert_eq!(client.reply(tickets[2]), Some(Err(Error::UnknownTicket)));
}

#[test]
fn what_a_callback_queues_leaves_in_the_same_sync() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    let ticket = client.confirm().unwrap();
    client.on_answer(ticket, move |client, _| sender.send(client.out(1, b"echo")).unwrap()).unwrap();
    wait_for("the callback", || client.sync().map(|()| answers.try_recv().ok()).unwrap()).unwrap();
    assert_eq!(space.blocking().take(1, Some(PATIENCE)), tuple("echo"));
}

#[test]
fn a_sync_inside_a_callback_collects_answers_but_runs_no_other_callback() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    let (outer, inner, mut finish) = (client.confirm().unwrap(), client.take(1).unwrap(), forward(&sender));
    client.on_answer(inner, forward(&sender)).unwrap();
    let converse = move |client: &mut Client, _| {
        client.out(1, b"inner").unwrap();
        settle(client);
        finish(client, tuple("outer"));
    };
    client.on_answer(outer, converse).unwrap();
    (0..2).for_each(|_| settle(&mut client));
    assert_eq!(drain(&answers), [tuple("outer"), tuple("inner")]);
}

#[test]
fn a_callbacks_panic_costs_no_other_its_answer() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    let [first, second] = [(); 2].map(|()| client.confirm().unwrap());
    client.on_answer(first, |_, _| panic!("on purpose")).unwrap();
    client.on_answer(second, forward(&sender)).unwrap();
    catch_unwind(AssertUnwindSafe(|| settle(&mut client))).unwrap_err();
    settle(&mut client);
    assert_eq!(drain(&answers), [Ok(None)]);
}

#[test]
fn a_watch_gets_every_tuple_of_a_burst_until_it_is_cancelled() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    client.out(1, b"before").unwrap();
    let watch = client.watch(1, forward(&sender)).unwrap();
    (0..10_000).for_each(|number| _ = client.out(1, number.to_string().as_bytes()).unwrap());
    client.cancel(watch);
    client.out(1, b"after").unwrap();
    settle(&mut client);
    let expected = (0..10_000).map(|number| tuple(number.to_string())).chain([Ok(None)]);
    assert!(drain(&answers).into_iter().eq(expected));
    assert_eq!((space.server.stats().tuples, client.ticket(watch.seq())), (10_002, None));
}

#[test]
fn every_callback_hears_of_a_close_before_the_sync_reports_it() {
    let (space, (sender, answers)) = (Space::start(&[]), channel());
    let mut client = space.client();
    client.watch(1, forward(&sender)).unwrap();
    let (waiting, trigger) = (client.take(1).unwrap(), client.confirm().unwrap());
    client.on_answer(waiting, forward(&sender)).unwrap();
    let close = move |client: &mut Client, _| {
        drop(space);
        next_failure(client);
    };
    client.on_answer(trigger, close).unwrap();
    let closed = next_failure(&mut client);
    assert_eq!(drain(&answers), [Err(closed.clone()), Err(closed)]);
}
