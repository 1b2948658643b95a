//! One interleaved run, with the transform pass that Bevy was built with. It prints JSON for `peers`.

use anyhow::Result;
use clap::Parser;
use pleach_peers::{Options, Results};

fn main() -> Result<()> {
    let Options { flags, aged, .. } = Options::parse();
    let plan = flags.plan(aged)?;
    flags.start_threads()?;
    let results = Results::measure(&plan, flags.threads.get(), aged)?;
    Ok(serde_json::to_writer(std::io::stdout(), &results)?)
}
