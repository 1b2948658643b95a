//! A scene graph.
