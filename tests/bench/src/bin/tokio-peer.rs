//! The plaza as a careful tokio user writes it: a reader and a writer task per player, and a task per map.
//!
//! Each message is encoded once, and every recipient is handed the same buffer once a tick.

use anyhow::Result;
use bytes::Bytes;
use mapbound_bench::peer;
use mapbound_bench::wire::{LOGIN, SAID, WELCOME, put_frame, split_frames};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

const TICK: Duration = Duration::from_millis(100);

enum ToMap {
    Join(UnboundedSender<Bytes>),
    Say(Bytes),
}

async fn run_map(mut inbox: UnboundedReceiver<ToMap>) {
    let mut tick = tokio::time::interval(TICK);
    let mut members = Vec::new();
    loop {
        tick.tick().await;
        let mut said = Vec::new();
        while let Ok(message) = inbox.try_recv() {
            match message {
                ToMap::Join(writer) => members.push(writer),
                ToMap::Say(frame) => said.extend_from_slice(&frame),
            }
        }
        if !said.is_empty() {
            let batch = Bytes::from(said);
            for writer in &members {
                let _ = writer.send(batch.clone());
            }
        }
    }
}

async fn run_player(stream: TcpStream, number: [u8; 4], maps: &[UnboundedSender<ToMap>]) {
    let (mut read, mut write) = stream.into_split();
    let (writer, mut batches) = unbounded_channel::<Bytes>();
    tokio::spawn(async move {
        while let Some(batch) = batches.recv().await {
            let _ = write.write_all(&batch).await;
        }
    });
    let (mut buffer, mut pending, mut map) = (vec![0; 1024], Vec::new(), 0);
    while let Ok(count @ 1..) = read.read(&mut buffer).await {
        split_frames(&mut pending, &buffer[..count], |op, fields| {
            let mut out = Vec::with_capacity(fields.len() + 10);
            if op != LOGIN {
                put_frame(&mut out, SAID, &[&number, fields]);
                let _ = maps[map].send(ToMap::Say(out.into()));
            } else if let Some(requested) = peer::requested_map(fields, maps.len()) {
                map = requested;
                put_frame(&mut out, WELCOME, &[&number, &fields[..4]]);
                let _ = maps[map].send(ToMap::Join(writer.clone()));
                let _ = writer.send(out.into());
            }
        });
    }
}

async fn serve(map_count: usize) -> Result<()> {
    let spawn_map = |_| {
        let (sender, inbox) = unbounded_channel();
        tokio::spawn(run_map(inbox));
        sender
    };
    let maps: &[_] = (0..map_count).map(spawn_map).collect::<Vec<_>>().leak();
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(peer::ADDRESS)?;
    let listener = socket.listen(peer::BACKLOG.into())?;
    println!("{}{}", peer::LISTENING, listener.local_addr()?);
    for number in 0u32.. {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(run_player(stream, number.to_be_bytes(), maps));
    }
    Ok(())
}

fn main() -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(serve(peer::map_count()?))
}
