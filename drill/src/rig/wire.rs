//! As much of PostgreSQL's protocol as it takes to see a commit go by.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// PostgreSQL's own limits.
const STARTUP_LIMIT_BYTES: usize = 10_000;
pub const MESSAGE_LIMIT_BYTES: usize = 1 << 30;
/// The codes that a first packet has in place of a version.
const CANCEL: u32 = 80_877_102;
const ENCRYPTION: [u32; 2] = [80_877_103, 80_877_104];
const ASK_FOR_PASSWORD: &[u8] = b"R\0\0\0\x08\0\0\0\x03";

/// Its kind, its length and its body.
pub struct Message(pub Vec<u8>);

/// What is left of a body.
pub struct Reader<'a>(&'a [u8]);

impl Message {
    pub async fn read(from: &mut (impl AsyncRead + Unpin), limit_bytes: usize) -> io::Result<Self> {
        let kind = from.read_u8().await?;
        sized(from, vec![kind], limit_bytes).await.map(Self)
    }

    pub fn kind(&self) -> u8 {
        self.0[0]
    }

    pub fn body(&self) -> Reader<'_> {
        Reader(&self.0[5..])
    }
}

/// Adds a length, which counts itself, and what it counts.
async fn sized(from: &mut (impl AsyncRead + Unpin), mut bytes: Vec<u8>, limit_bytes: usize) -> io::Result<Vec<u8>> {
    let length = from.read_u32().await?;
    let rest =
        (length as usize).checked_sub(4).filter(|rest| *rest <= limit_bytes).ok_or(io::ErrorKind::InvalidData)?;
    bytes.extend(length.to_be_bytes());
    let start = bytes.len();
    bytes.resize(start + rest, 0);
    from.read_exact(&mut bytes[start..]).await.map(|_| bytes)
}

/// A client's first packet, once it has given the password. The server behind trusts whoever reaches it, and any user of
/// this machine can reach a port.
pub async fn admit(client: &mut (impl AsyncRead + AsyncWrite + Unpin), password: &str) -> io::Result<Vec<u8>> {
    loop {
        let packet = sized(client, Vec::new(), STARTUP_LIMIT_BYTES).await?;
        match Reader(&packet[4..]).number::<4>().ok_or(io::ErrorKind::InvalidData)? {
            code if ENCRYPTION.contains(&code) => client.write_all(b"N").await?,
            CANCEL => return Ok(packet),
            _ => {
                client.write_all(ASK_FOR_PASSWORD).await?;
                let given = Message::read(client, STARTUP_LIMIT_BYTES).await?;
                let is_right = given.kind() == b'p' && given.body().text() == Some(password);
                return if is_right { Ok(packet) } else { Err(io::ErrorKind::PermissionDenied.into()) };
            }
        }
    }
}

impl<'a> Reader<'a> {
    pub fn number<const BYTES: usize>(&mut self) -> Option<u32> {
        Some(self.0.split_off(..BYTES)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)))
    }

    pub fn text(&mut self) -> Option<&'a str> {
        let end = self.0.iter().position(|byte| *byte == 0)?;
        str::from_utf8(&self.0.split_off(..=end)?[..end]).ok()
    }

    /// Those of a row.
    pub fn fields(&mut self) -> Option<Vec<Option<&'a [u8]>>> {
        let fields = (0..self.number::<2>()?).map(|_| match self.number::<4>()? {
            u32::MAX => Some(None),
            length => self.0.split_off(..length as usize).map(Some),
        });
        fields.collect()
    }

    /// Of a Bind: the statement's name, and its parameters.
    pub fn bound(mut self) -> Option<(&'a str, Vec<Option<&'a [u8]>>)> {
        let (_portal, statement, formats) = (self.text()?, self.text()?, self.number::<2>()?);
        self.0.split_off(..2 * formats as usize)?;
        Some((statement, self.fields()?))
    }

    /// Of a CommandComplete: whether the command changed a row.
    pub fn wrote(mut self) -> bool {
        let tag = self.text().unwrap_or_default();
        ["INSERT", "UPDATE", "DELETE", "MERGE"].iter().any(|verb| tag.starts_with(verb)) && !tag.ends_with(" 0")
    }
}
