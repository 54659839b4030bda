//! A proxy between one worker and PostgreSQL. It knows each of handsim's commits by name before it is sent, and any
//! other program's once the database has answered it.

use std::{
    collections::HashMap,
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use handsim_policy::{Period, Time};
use handsim_scenarios::{Point, Site};
use handsim_server::Backing;
use handsim_sim::{event::Life, outside::Sight, points_of};
use handsim_storage::Overheard;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream, UnixStream},
};

use super::wire::{self, MESSAGE_LIMIT_BYTES, Message};
use crate::{
    lock,
    stage::{Blow, Stage, Whose},
};

struct Session {
    stage: Arc<Stage>,
    life: Life,
    /// What the database is answering. handsim sends one statement at a time.
    pending: Mutex<Option<Pending>>,
}

type Struck = (Whose, Point, Option<Blow>);

enum Pending {
    Commits(Vec<Struck>),
    /// With the time at which it was sent.
    Renewal(Time, Period),
}

/// Returns its port.
pub async fn serve(stage: Arc<Stage>, process: usize) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((client, _)) => {
                    let life = stage.book().life_of(process);
                    tokio::spawn(Session { stage: stage.clone(), life, pending: Mutex::default() }.relay(client));
                }
                Err(error) => return stage.give_up(format!("the proxy cannot take a connection: {error}")),
            }
        }
    });
    Ok(port)
}

impl Session {
    /// When either direction ends, both connections are closed.
    async fn relay(self, mut client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let startup = wire::admit(&mut client, &self.stage.launcher.secret).await?;
        let mut server = UnixStream::connect(&self.stage.socket).await?;
        server.write_all(&startup).await?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        tokio::select! {
            ended = self.requests(BufReader::new(from_client), to_server) => ended,
            ended = self.replies(BufReader::new(from_server), to_client) => ended,
        }
    }

    async fn requests(
        &self,
        mut from: BufReader<impl AsyncRead + Unpin>,
        mut to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (mut statements, mut held) = (HashMap::<String, String>::new(), Vec::new());
        loop {
            let message = Message::read(&mut from, MESSAGE_LIMIT_BYTES).await?;
            let mut body = message.body();
            let overheard = match message.kind() {
                b'P' => {
                    statements.extend(body.text().map(String::from).zip(body.text().map(String::from)));
                    None
                }
                b'B' => body.bound().and_then(|(name, parameters)| Overheard::read(statements.get(name)?, &parameters)),
                _ => None,
            };
            if let Some(overheard) = overheard
                && !self.overhear(overheard).await
            {
                return Ok(());
            }
            pass_on(message, &mut held, from.buffer(), &mut to).await?;
        }
    }

    /// `false` if it is not to arrive.
    async fn overhear(&self, overheard: Overheard) -> bool {
        let (stage, now) = (&self.stage, Backing::now());
        let pending = match overheard {
            // A fault that strikes one commit strikes all that share its transaction.
            Overheard::Commits(commits) => {
                let mut struck = Vec::new();
                for commit in commits {
                    let (whose, points) = (stage.book().overhear(self.life, &commit), points_of(&commit));
                    let blow = stage.strike(whose, &points, self.life);
                    if !stage.before(blow).await {
                        // Those were counted, so they happen, though their commits do not.
                        self.after(struck).await;
                        return false;
                    }
                    struck.push((whose, points[0].clone(), blow));
                }
                Pending::Commits(struck)
            }
            Overheard::Renewal(leases, period) => {
                // A lease that is handed back may have ended, whether or not the reply is seen.
                let handed_back = leases.into_iter().filter(|_| period == Period::ZERO);
                handed_back.for_each(|lease| stage.book().renewed(now, self.life, lease, period));
                Pending::Renewal(now, period)
            }
        };
        *lock(&self.pending) = Some(pending);
        true
    }

    async fn replies(
        &self,
        mut from: BufReader<impl AsyncRead + Unpin>,
        mut to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let (mut wrote, mut failed, mut renewed, mut held) = (false, false, Vec::new(), Vec::new());
        loop {
            let message = Message::read(&mut from, MESSAGE_LIMIT_BYTES).await?;
            match message.kind() {
                b'C' => wrote = (wrote || message.body().wrote()) && message.body().text() != Some("ROLLBACK"),
                b'E' => (wrote, failed, renewed) = (false, true, Vec::new()),
                b'D' if matches!(*lock(&self.pending), Some(Pending::Renewal(..))) => {
                    renewed.extend(message.body().fields().and_then(|row| Overheard::lease(&row)))
                }
                // It is ready, and no transaction is open.
                b'Z' if message.body().number::<1>() == Some(b'I'.into()) => {
                    let pending = lock(&self.pending).take();
                    if let Some(Pending::Renewal(sent, period)) = pending {
                        renewed.drain(..).for_each(|lease| self.stage.book().renewed(sent, self.life, lease, period));
                    }
                    if !self.answered(pending, std::mem::take(&mut wrote), std::mem::take(&mut failed)).await {
                        return Ok(());
                    }
                }
                _ => {}
            }
            pass_on(message, &mut held, from.buffer(), &mut to).await?;
        }
    }

    /// `false` if the worker is not to hear of it.
    async fn answered(&self, pending: Option<Pending>, wrote: bool, failed: bool) -> bool {
        let stage = &self.stage;
        let commits = match pending {
            Some(Pending::Commits(commits)) => commits,
            None if wrote => {
                let (whose, point) = (stage.book().anyones(), Point::from(Site::StoreCommit));
                vec![(whose, point.clone(), stage.strike(whose, &[point], self.life))]
            }
            _ => return true,
        };
        for (whose, point, _) in commits.iter().filter(|_| wrote || !failed) {
            stage.book().see(*whose, Some(self.life), Sight::Committed(point.to_string().into()));
        }
        self.after(commits).await
    }

    /// `false` if any of their faults loses the reply.
    async fn after(&self, commits: Vec<Struck>) -> bool {
        let mut is_heard = true;
        for (.., blow) in commits {
            is_heard &= self.stage.after(blow).await;
        }
        is_heard
    }
}

/// What came together leaves together, so a verdict is not passed on ahead of the end of its transaction.
async fn pass_on(
    message: Message,
    held: &mut Vec<u8>,
    unread: &[u8],
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    const HELD_LIMIT_BYTES: usize = 1 << 16;
    held.extend(message.0);
    if unread.is_empty() || held.len() > HELD_LIMIT_BYTES {
        to.write_all(held).await?;
        held.clear();
    }
    Ok(())
}
