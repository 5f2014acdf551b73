//! Line and bar charts as standalone SVG.

use super::{escape, number};

const WIDTH: f64 = 760.0;
const TOP: f64 = 44.0;
const LEFT: f64 = 80.0;
/// The legend, or a bar's figure, goes to the right of this.
const RIGHT: f64 = 570.0;
const BOTTOM: f64 = 260.0;
const COLOURS: [&str; 10] = [
    "#2456d6", "#d9730d", "#1b8a5a", "#c2255c", "#7048e8", "#0b8ca3", "#8a6d1b", "#5c677d", "#74a010", "#1c2330",
];

/// One named series of `(x, y)`.
pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// A line chart whose x axis starts at zero.
pub struct Lines {
    pub title: String,
    pub x_label: &'static str,
    /// Whether the y axis is.
    pub logarithmic: bool,
    pub lines: Vec<Line>,
}

impl Lines {
    /// The chart.
    pub fn svg(&self) -> String {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let x = Axis::linear(points().map(|point| point.0));
        let heights = points().map(|point| point.1);
        let y = if self.logarithmic {
            Axis::logarithmic(heights)
        } else {
            Axis::linear(heights)
        };
        let (across, up) = (|value| x.place(value, LEFT, RIGHT), |value| y.place(value, BOTTOM, TOP));
        let mut body = label((LEFT + RIGHT) / 2.0, BOTTOM + 38.0, "middle", self.x_label);
        for &tick in &y.ticks {
            body += &format!(r##"<path d="M{LEFT} {:.1}H{RIGHT}" stroke="#dde1e8"/>"##, up(tick));
            body += &label(LEFT - 8.0, up(tick) + 4.0, "end", &number(tick));
        }
        for &tick in &x.ticks {
            body += &label(across(tick), BOTTOM + 18.0, "middle", &number(tick));
        }
        for (index, (line, colour)) in self.lines.iter().zip(COLOURS.iter().cycle()).enumerate() {
            let path: Vec<_> = line
                .points
                .iter()
                .map(|&(x, y)| format!("{:.1} {:.1}", across(x), up(y)))
                .collect();
            let key = TOP + 20.0 * index as f64;
            // A stroke of no length with round ends is a dot, which shows a series of one point too.
            let dots: String = path.iter().map(|point| format!("M{point}h0")).collect();
            body += &format!(
                r#"<g fill="none" stroke="{colour}" stroke-linecap="round"><polyline points="{}" stroke-width="2"/><path d="{dots}M{} {key}h10" stroke-width="5"/></g>"#,
                path.join(" "),
                RIGHT + 18.0
            );
            body += &label(RIGHT + 38.0, key + 4.0, "start", &line.name);
        }
        document(&self.title, BOTTOM + 48.0, &body)
    }
}

/// A horizontal bar for each name; those for which `stressed` holds stand out.
pub fn bars(title: &str, values: &[(String, f64)], stressed: impl Fn(&str) -> bool) -> String {
    let (start, most) = (
        LEFT * 2.0,
        values.iter().map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max),
    );
    let mut body = String::new();
    for (index, (name, value)) in values.iter().enumerate() {
        let (top, length) = (
            TOP + 28.0 * index as f64,
            value.max(0.0) / most * (WIDTH - start - LEFT),
        );
        let colour = if stressed(name) { COLOURS[0] } else { "#9aa3b2" };
        body += &format!(r#"<rect x="{start}" y="{top}" width="{length:.1}" height="20" rx="2" fill="{colour}"/>"#);
        body += &label(start - 8.0, top + 15.0, "end", name);
        body += &label(start + length + 8.0, top + 15.0, "start", &number(*value));
    }
    document(title, TOP + 28.0 * values.len() as f64 + 8.0, &body)
}

struct Axis {
    /// At least two, rising; the first and last are the ends.
    ticks: Vec<f64>,
    scale: fn(f64) -> f64,
}

impl Axis {
    fn linear(values: impl Iterator<Item = f64>) -> Self {
        let most = values.fold(1.0, f64::max);
        let power = 10f64.powf((most / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|step| step * power * 6.0 >= most)
            .unwrap_or(10.0)
            * power;
        Self {
            ticks: (0..=(most / step).ceil() as u32)
                .map(|tick| f64::from(tick) * step)
                .collect(),
            scale: |x| x,
        }
    }

    fn logarithmic(values: impl Iterator<Item = f64>) -> Self {
        let powers = values.map(|value| value.max(0.01).log10());
        let (low, high) = powers.fold((0.0, 1.0), |(low, high), power| (power.min(low), power.max(high)));
        let ticks = (low.floor() as i32..=high.ceil() as i32)
            .map(|power| 10f64.powi(power))
            .collect();
        Self {
            ticks,
            scale: f64::log10,
        }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let [value, low, high] = [
            value.max(self.ticks[0]),
            self.ticks[0],
            self.ticks[self.ticks.len() - 1],
        ]
        .map(self.scale);
        from + (value - low) / (high - low) * (to - from)
    }
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(
        r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#,
        escape(text)
    )
}

fn document(title: &str, height: f64, body: &str) -> String {
    let title = escape(title);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}" font-family="system-ui, sans-serif" font-size="13" fill="#1c2330">
<rect width="100%" height="100%" fill="#fff"/><text x="8" y="22" font-size="15" font-weight="600">{title}</text>
{body}
</svg>
"##
    )
}
