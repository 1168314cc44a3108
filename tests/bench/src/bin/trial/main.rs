//! The benchmark programs, in one binary so that they are linked once. `bench` runs each many times.

mod autosave;
mod crossing;
mod crowd;
mod crowd_spot;
mod heavy;
mod linda;
mod linda_plaza;
mod logins;
mod shapes;
mod shutdown;
mod sleeping;
mod testkit;
mod timers;
mod topic;
mod trades;
mod travel;
mod tuples;

use clap::Parser;

/// Makes one run of one benchmark.
#[derive(Parser)]
enum Trial {
    Autosave(autosave::Flags),
    Crossing(crossing::Flags),
    Crowd(crowd::Flags),
    CrowdSpot(crowd_spot::Flags),
    Heavy(heavy::Flags),
    Linda(linda::Flags),
    LindaPlaza(linda_plaza::Flags),
    Logins(logins::Flags),
    #[command(alias = "storms")]
    Shapes(shapes::Flags),
    Shutdown(shutdown::Flags),
    Sleeping(sleeping::Flags),
    Testkit(testkit::Flags),
    Timers(timers::Flags),
    Topic(topic::Flags),
    Trades(trades::Flags),
    Travel(travel::Flags),
    Tuples(tuples::Flags),
}

fn main() -> anyhow::Result<()> {
    match Trial::parse() {
        Trial::Autosave(flags) => autosave::main(flags),
        Trial::Crossing(flags) => crossing::main(flags),
        Trial::Crowd(flags) => crowd::main(flags),
        Trial::CrowdSpot(flags) => crowd_spot::main(flags),
        Trial::Heavy(flags) => heavy::main(flags),
        Trial::Linda(flags) => linda::main(flags),
        Trial::LindaPlaza(flags) => linda_plaza::main(flags),
        Trial::Logins(flags) => logins::main(flags),
        Trial::Shapes(flags) => shapes::main(flags),
        Trial::Shutdown(flags) => shutdown::main(flags),
        Trial::Sleeping(flags) => sleeping::main(flags),
        Trial::Testkit(flags) => testkit::main(flags),
        Trial::Timers(flags) => timers::main(flags),
        Trial::Topic(flags) => topic::main(flags),
        Trial::Trades(flags) => trades::main(flags),
        Trial::Travel(flags) => travel::main(flags),
        Trial::Tuples(flags) => tuples::main(flags),
    }
}
