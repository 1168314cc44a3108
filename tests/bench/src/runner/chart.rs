//! Draws the compared figure of each report as a group of bars, in an SVG image.

use super::report::Report;

const WIDTH: usize = 760;
const LABELS_WIDTH: usize = 130;
const BAR_WIDTH_MAX: f64 = 560.0;
const LINE: usize = 22;
const STYLE: &str = "text{font:13px system-ui,sans-serif;fill:#475467}.title{font-weight:600;fill:#101828}\
    .end{text-anchor:end}rect{fill:#c3c9d4}.ours{fill:#175cd3}";

/// Each group has a scale of its own, from zero.
pub fn draw(reports: &[Report]) -> String {
    let (mut svg, mut y) = (String::new(), 0);
    for report in reports {
        let (column, bars) = report.medians();
        y += LINE + 8;
        svg += &text(12, y, "title", &format!("{}: {}. {}", report.name(), report.about(), column.heading));
        let longest = bars.iter().map(|&(_, value)| value).fold(f64::MIN_POSITIVE, f64::max);
        for (label, value) in bars {
            y += LINE;
            let length = (BAR_WIDTH_MAX * value / longest).round() as usize;
            let class = if label.starts_with("mapbound") { "ours" } else { "peer" };
            svg += &text(LABELS_WIDTH - 8, y, "end", label);
            svg +=
                &format!(r#"<rect x="{LABELS_WIDTH}" y="{}" width="{length}" height="16" class="{class}"/>"#, y - 13);
            svg += &text(LABELS_WIDTH + length + 6, y, "value", &format!("{value:.*}", column.decimals));
        }
    }
    let size = format!(r#"width="{WIDTH}" height="{}""#, y + LINE);
    let ground = format!(r#"<style>{STYLE}</style><rect {size} style="fill:#fff"/>"#);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size}>\n{ground}\n{svg}</svg>\n")
}

fn text(x: usize, y: usize, class: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\" class=\"{class}\">{text}</text>\n")
}
