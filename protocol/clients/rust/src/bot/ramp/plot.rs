//! Draws a ramp's latency against its population, as an SVG image that needs no other file.

use indicatif::HumanCount;

use super::{RampReport, RampStep};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 480.0;
/// The edges of the area inside the axes.
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 112.0;
const BOTTOM: f64 = HEIGHT - 56.0;
/// Shorter times are drawn as this long.
const FLOOR_MS: f64 = 1.0;
/// What fits on the line under the title.
const CAPTION_CHARS_MAX: usize = 115;

const STYLE: &str = "text{font:13px system-ui,sans-serif;fill:#475467}.title{font-size:19px;font-weight:600;\
    fill:#101828}.middle{text-anchor:middle}.end{text-anchor:end}line,polyline{fill:none;stroke-linejoin:round}";
const MISS_COLOUR: &str = "#d92d20";

struct Series {
    name: &'static str,
    colour: &'static str,
    ms: fn(&RampStep) -> Option<f64>,
}

const SERIES: [Series; 3] = [
    Series { name: "p99", colour: "#175cd3", ms: |step| Some(step.latency_ms()?.p99) },
    Series { name: "median", colour: "#0e9384", ms: |step| Some(step.latency_ms()?.p50) },
    Series { name: "bot lateness, p99", colour: "#98a2b3", ms: |step| Some(step.lateness_ms()?.p99) },
];

/// Population on a linear scale, and time on a logarithmic one, since a miss may be a hundred times a hit.
struct Axes {
    players_step: f64,
    players_max: f64,
    /// Rising, from the bottom edge to the top.
    ms_marks: Vec<f64>,
}

impl Axes {
    fn new(report: &RampReport) -> Self {
        let players = report.steps.iter().map(|step| step.players).max().unwrap_or(1) as f64;
        let players_step = round_numbers().find(|step| step * 8.0 >= players).unwrap_or(players);
        let times = report.steps.iter().flat_map(|step| SERIES.iter().filter_map(|series| (series.ms)(step)));
        let longest = times.fold(report.p99_max_ms.max(FLOOR_MS), f64::max);
        let marks = round_numbers().take_while(|&mark| mark <= longest).count() + 1;
        let players_max = (players / players_step).ceil() * players_step;
        Self { players_step, players_max, ms_marks: round_numbers().take(marks).collect() }
    }

    fn x(&self, players: usize) -> f64 {
        LEFT + (RIGHT - LEFT) * players as f64 / self.players_max
    }

    fn y(&self, ms: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * ms.max(FLOOR_MS).log(self.ms_marks[self.ms_marks.len() - 1])
    }

    fn draw(&self, svg: &mut Svg) {
        for &ms in &self.ms_marks {
            svg.line((LEFT, self.y(ms)), (RIGHT, self.y(ms)), "#eaecf0", "none");
            svg.text((LEFT - 8.0, self.y(ms) + 4.0), "end", &HumanCount(ms as u64).to_string());
        }
        for players in (0..=self.players_max as usize).step_by(self.players_step as usize) {
            svg.text((self.x(players), BOTTOM + 20.0), "middle", &HumanCount(players as u64).to_string());
        }
        svg.text((LEFT.midpoint(RIGHT), HEIGHT - 14.0), "middle", "players");
        svg.text((LEFT - 8.0, TOP - 20.0), "end", "ms");
    }
}

/// 1, 2, 5, 10, 20 and so on.
fn round_numbers() -> impl Iterator<Item = f64> {
    (0..30).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
}

type Point = (f64, f64);

struct Svg(Vec<String>);

impl Svg {
    fn line(&mut self, (x1, y1): Point, (x2, y2): Point, colour: &str, dashes: &str) {
        let ends = format!(r#"x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}""#);
        self.0.push(format!(r#"<line {ends} stroke="{colour}" stroke-dasharray="{dashes}"/>"#));
    }

    fn text(&mut self, (x, y): Point, class: &str, text: &str) {
        // A cause may quote the server, and XML has no way to hold most control characters.
        let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0.push(format!(r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{text}</text>"#));
    }

    fn dot(&mut self, (x, y): Point, colour: &str, is_hollow: bool) {
        let fill = if is_hollow { "#fff" } else { colour };
        self.0.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" stroke="{colour}" fill="{fill}"/>"#));
    }

    fn curve(&mut self, points: impl Iterator<Item = Point>, colour: &str) {
        let points: Vec<_> = points.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.0.push(format!(r#"<polyline points="{}" stroke="{colour}" stroke-width="2"/>"#, points.join(" ")));
    }
}

impl RampReport {
    /// A chart of latency against population, as the text of an SVG file.
    pub fn plot(&self) -> String {
        let (axes, mut svg) = (Axes::new(self), Svg(Vec::new()));
        self.draw_heading(&mut svg);
        axes.draw(&mut svg);
        let (result, target) = (axes.x(self.players), axes.y(self.p99_max_ms));
        svg.line((LEFT, target), (RIGHT, target), MISS_COLOUR, "6 4");
        svg.text((LEFT + 6.0, target - 6.0), "", &format!("target, {} ms", self.p99_max_ms));
        svg.line((result, TOP), (result, BOTTOM), "#475467", "2 3");
        self.draw_steps(&axes, &mut svg);
        let size = format!(r#"width="{WIDTH}" height="{HEIGHT}""#);
        let root = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {HEIGHT}">"#);
        format!("{root}\n<style>{STYLE}</style>\n<rect {size} fill=\"#fff\"/>\n{}\n</svg>\n", svg.0.join("\n"))
    }

    fn draw_heading(&self, svg: &mut Svg) {
        let mut caption = self.fault.as_ref().map_or_else(|| self.blame(), |fault| format!("FAILED: {fault}"));
        if let Some((end, _)) = caption.char_indices().nth(CAPTION_CHARS_MAX) {
            caption.replace_range(end.., "…");
        }
        svg.text((24.0, 34.0), "title", &self.headline());
        svg.text((24.0, 56.0), "", &caption);
        let series = SERIES.iter().map(|series| (series.name, series.colour, false));
        let mut x = LEFT + 24.0;
        for (name, colour, is_hollow) in series.chain([("missed", "#475467", true), ("not timed", MISS_COLOUR, true)]) {
            svg.dot((x, TOP - 24.0), colour, is_hollow);
            svg.text((x + 10.0, TOP - 20.0), "", name);
            x += 40.0 + 6.5 * name.len() as f64;
        }
    }

    fn draw_steps(&self, axes: &Axes, svg: &mut Svg) {
        let mut steps: Vec<_> = self.steps.iter().collect();
        steps.sort_by_key(|step| step.players);
        for series in SERIES.iter().rev() {
            let point = |step: &RampStep| Some((axes.x(step.players), axes.y((series.ms)(step)?)));
            svg.curve(steps.iter().filter_map(|step| point(step)), series.colour);
            for step in &steps {
                point(step).inspect(|&point| svg.dot(point, series.colour, step.limit.is_some()));
            }
        }
        for step in steps.iter().filter(|step| step.latency_ms().is_none()) {
            svg.dot((axes.x(step.players), TOP), MISS_COLOUR, true);
        }
    }
}
