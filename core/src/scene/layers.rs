use crate::{Error, Layers, Scene};

/// # Layers
///
/// A name keeps its layer for the life of the scene, through [`clear`](Self::clear) and
/// [`restore`](Self::restore) too.
impl Scene {
    /// The layer with a name, which is the lowest without one if the name is new.
    ///
    /// # Errors
    /// [`Error::EmptyLayerName`] and [`Error::Limit`].
    pub fn define_layer(&mut self, name: &str) -> Result<Layers, Error> {
        self.side.layer_names.define(name)
    }

    /// The layer with a name, if it has been defined.
    pub fn layer(&self, name: &str) -> Option<Layers> {
        self.side.layer_names.get(name)
    }

    /// The layers with these names, if all have been defined.
    pub fn layer_mask<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<Layers> {
        let add = |mask, name| Some(mask | self.layer(name)?);
        names.into_iter().try_fold(Layers::NONE, add)
    }

    /// Each name and its layer, from "default" up.
    pub fn layer_names(&self) -> impl Iterator<Item = (&str, Layers)> + Clone {
        self.side.layer_names.iter()
    }
}
