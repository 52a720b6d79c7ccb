//! `orca-flow design`: the pipeline designer in the browser.

use anyhow::Context;

use super::Exit;
use crate::designer::Server;
use crate::platform;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The port to listen on; 0 takes any free one [default: 7887, or one of the next nine]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address without opening the browser
    #[arg(long)]
    no_open: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let server = Server::bind(&std::env::current_dir()?, args.port)
        .context("cannot listen on that port (--port 0 takes any free one)")?;
    outln!("listening {}", server.url());
    errln!("Editing the pipelines in {}. Ctrl-C stops.", server.folder().display());
    if !args.no_open
        && let Err(error) = platform::open_in_browser(server.ticket_url())
    {
        errln!("warning: cannot open a browser ({error}); open the address yourself");
    }
    server.serve()?;
    Ok(Exit::Done)
}
