//! Memory for a table that is arranged, which the system may refuse.

use crate::error::{Result, error};

pub(super) fn zeroed<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| error!(Memory, "there is no memory for a table or the values of `isin`"))?;
    items.resize(count, T::default());
    Ok(items)
}
