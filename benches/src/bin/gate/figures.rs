//! Named figures, where less is better, and how two sets of them compare.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

pub(crate) const LIMIT_PERCENT: f64 = 3.0;

#[derive(Debug, PartialEq)]
pub(crate) struct Figure {
    pub(crate) name: String,
    pub(crate) value: f64,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Figures(pub(crate) Vec<Figure>);

impl Figures {
    fn get(&self, name: &str) -> Option<f64> {
        self.0
            .iter()
            .find(|figure| figure.name == name)
            .map(|figure| figure.value)
    }

    /// One change for every name in either set.
    pub(crate) fn changes_to(&self, head: &Self) -> Vec<Change> {
        let missing = self
            .0
            .iter()
            .filter(|figure| head.get(&figure.name).is_none());
        let change = |Figure { name, .. }: &Figure| Change {
            name: name.clone(),
            base: self.get(name),
            head: head.get(name),
        };
        head.0.iter().chain(missing).map(change).collect()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|Figure { name, value }| writeln!(f, "{name} {value}"))
    }
}

impl FromStr for Figures {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let figure = |line: &str| {
            let (name, value) = line.split_once(' ')?;
            // A zero means that nothing was counted, which must not pass for a gain.
            let value = value
                .parse()
                .ok()
                .filter(|&value: &f64| value > 0.0 && value.is_finite())?;
            Some(Figure {
                name: name.to_owned(),
                value,
            })
        };
        let checked = |line| {
            figure(line).with_context(|| format!("{line:?} is not a name and a positive number"))
        };
        ensure!(!text.is_empty(), "there are none");
        text.lines().map(checked).collect::<Result<_>>().map(Self)
    }
}

pub(crate) struct Change {
    name: String,
    base: Option<f64>,
    head: Option<f64>,
}

impl Change {
    fn percent(&self) -> Option<f64> {
        Some(100.0 * (self.head? - self.base?) / self.base?)
    }

    pub(crate) fn fails(&self) -> bool {
        self.head.is_none()
            || self
                .percent()
                .is_some_and(|percent| percent > LIMIT_PERCENT)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [base, head] = [self.base, self.head]
            .map(|value| value.map_or("-".into(), |value| format!("{value:.1}")));
        let change = match self.percent() {
            Some(percent) => format!("{percent:+.2}%"),
            None if self.head.is_some() => "new".into(),
            None => "missing".into(),
        };
        let mark = if self.fails() { "  FAILED" } else { "" };
        write!(f, "{:<28}{base:>14}{head:>14}{change:>10}{mark}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failures(base: &str, head: &str) -> Vec<String> {
        let changes = base
            .parse::<Figures>()
            .unwrap()
            .changes_to(&head.parse().unwrap());
        changes
            .into_iter()
            .filter(Change::fails)
            .map(|change| change.name)
            .collect()
    }

    #[test]
    fn only_a_loss_beyond_the_limit_fails() {
        assert_eq!(
            failures("a 1000\nb 1000\nc 1000", "a 1030\nb 1031\nc 500"),
            ["b"]
        );
    }

    #[test]
    fn a_missing_figure_fails_and_a_new_one_does_not() {
        assert_eq!(failures("kept 1\ngone 1", "new 9\nkept 1"), ["gone"]);
    }

    #[test]
    fn figures_read_back_as_written() {
        let figures = Figures(vec![Figure {
            name: "flat/cull".into(),
            value: 1234.5,
        }]);
        assert_eq!(figures.to_string().parse::<Figures>().unwrap(), figures);
    }

    #[test]
    fn figures_that_could_never_fail_are_refused() {
        for text in ["", "a", "a 0", "a NaN", "a inf", "a -1", "a 1\nb x"] {
            assert!(text.parse::<Figures>().is_err(), "{text:?}");
        }
    }
}
