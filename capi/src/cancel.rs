//! A switch that ends runs.

use mapfuse::Progress;

/// A switch that ends runs. The caller owns it, and frees it with `mapfuse_cancel_free`.
pub struct MapfuseCancel(pub(crate) Progress);

/// A new switch, which any number of runs may share.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel_new() -> Box<MapfuseCancel> {
    Box::new(MapfuseCancel(Progress::default()))
}

/// Ends the runs that have this switch with MAPFUSE_ERROR_CANCELLED, and all later ones until it is reset. It doesn't wait
/// for them, and a signal's handler may call it. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel(cancel: Option<&MapfuseCancel>) {
    if let Some(MapfuseCancel(progress)) = cancel {
        progress.cancel();
    }
}

/// Lets runs with this switch go on again. Wait for the cancelled ones to return first. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel_reset(cancel: Option<&MapfuseCancel>) {
    if let Some(MapfuseCancel(progress)) = cancel {
        progress.reset();
    }
}

/// Frees a switch. NULL is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mapfuse_cancel_free(cancel: Option<Box<MapfuseCancel>>) {
    drop(cancel);
}
