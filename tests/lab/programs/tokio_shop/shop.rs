//! An HTTP server on tokio. Usage: shop PORT
//!
//! /reserve/N holds a mutex across a blocking call of N milliseconds; /quote/N makes that call in
//! the handler itself, with no lock.
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

struct Stock {
    reserved: Mutex<u64>,
}

impl Stock {
    fn reserve(&self, delay: Duration) {
        let mut reserved = self.reserved.lock().unwrap();
        std::thread::sleep(delay);
        *reserved += 1;
    }
}

async fn quote(delay: Duration) {
    std::thread::sleep(delay);
}

async fn serve(mut client: TcpStream, stock: Arc<Stock>) -> Option<()> {
    let mut request = [0; 1024];
    loop {
        let length = client.read(&mut request).await.ok()?;
        let path = std::str::from_utf8(&request[..length]).ok()?.split(' ').nth(1)?;
        let (action, milliseconds) = path.rsplit_once('/')?;
        let delay = Duration::from_millis(milliseconds.parse().ok()?);
        match action {
            "/reserve" => stock.reserve(delay),
            _ => quote(delay).await,
        }
        client.write_all(REPLY).await.ok()?;
    }
}

async fn listen(port: u16) -> std::io::Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    let stock = Arc::new(Stock { reserved: Mutex::new(0) });
    loop {
        let (client, _) = listener.accept().await?;
        tokio::spawn(serve(client, stock.clone()));
    }
}

fn main() -> std::io::Result<()> {
    let port = std::env::args().nth(1).and_then(|port| port.parse().ok()).expect("a port");
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(4).enable_io().build()?.block_on(listen(port))
}
