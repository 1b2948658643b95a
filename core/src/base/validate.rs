//! The result type and the assertion macro of the validators, which check invariants for tests.

/// The outcome of a validator: the first broken invariant, in words.
pub(crate) type Validity = Result<(), String>;

/// If a condition is false, returns an error with its text, its place in the source and any
/// details.
macro_rules! ensure {
    ($condition:expr $(, $($details:tt)+)?) => {
        let holds: bool = $condition;
        if !holds {
            let broken = concat!(file!(), ":", line!(), ": ", stringify!($condition));
            return Err(broken.to_owned() $(+ ": " + &format!($($details)+))?);
        }
    };
}
pub(crate) use ensure;
