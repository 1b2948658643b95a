//! A node's ids, labels and user data.

use crate::scene::Aspect;
use crate::tables::UserData;
use crate::{NodeMut, NodeRef, StableId, Value};

/// # Identity and data
impl<'a> NodeRef<'a> {
    /// Its number in the scene, which can be saved and
    /// [restored](crate::Scene::spawn_with_stable_id).
    #[inline]
    pub fn stable_id(&self) -> StableId {
        self.scene.stable_ids.of(self.slot())
    }

    /// Its uuid, if it has been given one.
    pub fn uuid(&self) -> Option<&'a str> {
        self.scene.tables.uuids.of(self.slot())
    }

    /// Its name, which is empty until one is set and need not be unique.
    pub fn name(&self) -> &'a str {
        self.scene.tables.names.of(self.slot()).unwrap_or("")
    }

    /// Its tags, in ascending order.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &'a str> + Clone + use<'a> {
        self.scene
            .tables
            .tags
            .of(self.slot())
            .iter()
            .map(Box::as_ref)
    }

    /// Whether it has a tag.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.scene.tables.tags.has(self.slot(), tag)
    }

    /// An entry of its metadata.
    pub fn metadata(&self, key: &str) -> Option<&'a Value> {
        self.user_data()?.metadata.get(key)
    }

    /// Its metadata, by ascending key.
    pub fn metadata_entries(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + Clone + use<'a> {
        let entries = self.user_data().into_iter().flat_map(|user| &user.metadata);
        entries.map(|(key, value)| (key.as_str(), value))
    }

    /// What a glTF file calls its `extras`.
    pub fn extras(&self) -> Option<&'a Value> {
        self.user_data()?.extras.as_ref()
    }

    /// The name of the prefab that it came from. This is only a record: the node does not follow
    /// changes to the prefab.
    pub fn prefab_source(&self) -> Option<&'a str> {
        self.user_data()?.prefab.as_deref()
    }

    fn user_data(&self) -> Option<&'a UserData> {
        self.scene.tables.user_data.get(self.slot())
    }
}

/// # Identity and data
impl NodeMut<'_> {
    /// Gives it a uuid, or takes that away. The text is not checked, and a clone gets none.
    pub fn set_uuid(&mut self, uuid: Option<&str>) -> &mut Self {
        let node = self.slot();
        self.edit_data(Aspect::Uuid).tables.uuids.set(node, uuid);
        self
    }

    /// Names it.
    pub fn set_name(&mut self, name: impl AsRef<str>) -> &mut Self {
        let (node, name) = (self.slot(), name.as_ref());
        let name = Some(name).filter(|name| !name.is_empty());
        self.edit_data(Aspect::Name).tables.names.set(node, name);
        self
    }

    /// Gives it these tags and no others.
    pub fn set_tags(&mut self, tags: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        let tags = tags.into_iter().map(|tag| Box::from(tag.as_ref()));
        let (node, mut tags) = (self.slot(), Vec::from_iter(tags));
        tags.sort_unstable();
        tags.dedup();
        self.edit_data(Aspect::Tags)
            .tables
            .tags
            .replace(node, tags.into());
        self
    }

    /// Takes all its tags away.
    pub fn clear_tags(&mut self) -> &mut Self {
        self.set_tags([""; 0])
    }

    /// Gives it a tag, unless it has that.
    pub fn add_tag(&mut self, tag: impl AsRef<str>) -> &mut Self {
        let tag = tag.as_ref();
        self.edit_tags(tag, |tags, place| {
            if let Err(index) = place {
                tags.insert(index, tag.into());
            }
        })
    }

    /// Takes a tag away, if it has that.
    pub fn remove_tag(&mut self, tag: &str) -> &mut Self {
        self.edit_tags(tag, |tags, place| {
            if let Ok(index) = place {
                tags.remove(index);
            }
        })
    }

    /// Sets an entry of its metadata.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<Value>) -> &mut Self {
        let (key, value) = (key.into(), value.into());
        self.edit_user_data(|user| user.metadata.insert(key, value));
        self
    }

    /// Takes an entry out of its metadata.
    pub fn remove_metadata(&mut self, key: &str) -> Option<Value> {
        self.edit_user_data(|user| user.metadata.remove(key))
    }

    /// Sets what a glTF file calls its `extras`.
    pub fn set_extras(&mut self, extras: Option<Value>) -> &mut Self {
        self.edit_user_data(|user| user.extras = extras);
        self
    }

    /// Records the name of the prefab that it came from.
    pub fn set_prefab_source(&mut self, prefab: Option<&str>) -> &mut Self {
        self.edit_user_data(|user| user.prefab = prefab.map(str::to_owned));
        self
    }

    /// Edits the node's sorted tags. `edit` is given the result of a binary search for `tag`: where
    /// it is, or where it belongs.
    fn edit_tags(
        &mut self,
        tag: &str,
        edit: impl FnOnce(&mut Vec<Box<str>>, Result<usize, usize>),
    ) -> &mut Self {
        let node = self.slot();
        let all = &mut self.edit_data(Aspect::Tags).tables.tags;
        let mut tags = all.replace(node, Box::default()).into_vec();
        let place = tags.binary_search_by(|own| (**own).cmp(tag));
        edit(&mut tags, place);
        all.replace(node, tags.into());
        self
    }

    fn edit_user_data<T>(&mut self, edit: impl FnOnce(&mut UserData) -> T) -> T {
        let node = self.slot();
        self.edit_data(Aspect::UserData)
            .tables
            .user_data
            .edit(node, edit)
    }
}
