# Rewrites rustdoc's JSON for .ci/api, so that cargo-public-api lists what callers can depend on.

.index as $items
| def item: $items[tostring];
  def names: map(item.name);

  # Callers may construct or match a struct or variant in full, unless it has private fields.
  def all_fields:
    (.inner.struct.kind // .inner.variant.kind) as $kind
    | any(.attrs[].repr?.kind; . == "c") as $order_matters
    | if $kind == "unit" or $kind == "plain" then []
      else $kind | (.plain // .struct) | values | select(.has_stripped_fields | not) | .fields
      end
    | names | if $order_matters then . else sort end;

  def is_required:
    .inner
    | .function.has_body == false
      or (has("assoc_const") and .assoc_const.value == null)
      or (has("assoc_type") and .assoc_type.type == null);

  # The members of an item that cannot gain one without breaking callers. With all of them on one
  # line of the listing, an addition shows as a change to that line.
  def closed_set:
    if any(.attrs[]; . == "non_exhaustive") then empty
    elif .inner.struct or .inner.variant then "has only the fields [\(all_fields | join(", "))]"
    elif .inner.enum then "has only the variants [\(.inner.enum.variants | names | sort | join(", "))]"
    elif .inner.trait then
      .inner.trait
      | "requires only [\(.items | map(select(item | is_required)) | names | sort | join(", "))]"
        + if .is_dyn_compatible then " and is dyn compatible" else "" end
    else empty
    end;

  # The listing does not say which block a method is in, so the method takes its block's bounds.
  reduce (.index[].inner.impl | values | select(.trait == null)) as $block (.;
    reduce ($block.items[] | tostring | select(item.inner.function)) as $id (.;
      .index[$id].inner.function.generics |= (
        .params = ($block.generics.params | map(select(.kind.lifetime | not))) + .params
        | .where_predicates = $block.generics.where_predicates + .where_predicates)))

| .index |= map_values(
    # export_name is the one attribute whose text the tool prints. .ci/api makes a line of it.
    .attrs += [{export_name: closed_set}]
    # Callers cannot tell whether private fields have names, or how many there are.
    | if (.inner.struct.kind.tuple? // []) | unique == [null]
      then .inner.struct.kind = {plain: {fields: [], has_stripped_fields: true}}
      else . end
    # The trait fixes the methods' signatures, and callers cannot tell which ones an impl overrides.
    | if .inner.impl.trait then .inner.impl.items |= map(select(item.inner.function | not)) else . end)
