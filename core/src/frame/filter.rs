/// Which nodes a query may return. The default takes every attached node that has geometry.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Filter {}
