//! Makes a C function of each entry point.
//!
//! The C signature is inferred from the slot that the shim is put in, so the compiler checks every
//! entry point against the API's declaration. There are four shapes:
//!
//! - [`direct`]: each C argument is one parameter.
//! - [`creating`]: likewise, but the last receives the error code.
//! - [`query`]: the last three become a [`Reply`].
//! - [`command`]: the first and the wait list become an [`Enqueue`]; the last receives the event.

use std::any::type_name;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;

use adamant_runtime::{Enqueue, Error, Event, Queue, Result, error, log};
use opencl_sys::*;

use super::{Address, FromC, Handles, Object, Out, Reply, give};

/// What a C function returns.
pub trait Status {
    fn of_failure(code: cl_int) -> Self;
}

impl Status for cl_int {
    fn of_failure(code: cl_int) -> Self {
        code
    }
}

impl Status for *mut c_void {
    fn of_failure(_: cl_int) -> Self {
        null_mut()
    }
}

impl Status for () {
    fn of_failure(_: cl_int) {}
}

/// What an entry point gives. It becomes the C value `C`, and perhaps an error to go with it.
pub trait IntoC<C> {
    fn into_c(self) -> (C, Result);
}

impl IntoC<cl_int> for () {
    fn into_c(self) -> (cl_int, Result) {
        (CL_SUCCESS, Ok(()))
    }
}

impl IntoC<()> for () {
    fn into_c(self) -> ((), Result) {
        ((), Ok(()))
    }
}

impl IntoC<*mut c_void> for Address {
    fn into_c(self) -> (*mut c_void, Result) {
        (self as *mut c_void, Ok(()))
    }
}

impl<T: Object> IntoC<*mut c_void> for Arc<T> {
    fn into_c(self) -> (*mut c_void, Result) {
        (give(self), Ok(()))
    }
}

impl<C> IntoC<C> for (C, Result) {
    fn into_c(self) -> Self {
        self
    }
}

/// Runs the entry point `F` through `body`, and gives the C value and the error code.
fn run<F: Copy, C: Status, R: IntoC<C>>(body: impl FnOnce(F) -> Result<R>) -> (C, cl_int) {
    const { assert!(size_of::<F>() == 0, "an entry point is a plain function") };
    // SAFETY: `F` has no bytes and is `Copy`, and a value of it was shown when the shim was made.
    let function = unsafe { std::mem::zeroed() };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(function).map(R::into_c)));
    match outcome.unwrap_or_else(|_| Err(internal_error())) {
        Ok((value, Ok(()))) => (value, CL_SUCCESS),
        Ok((value, Err(error))) => (value, report(type_name::<F>(), error)),
        Err(error) => (C::of_failure(error.code), report(type_name::<F>(), error)),
    }
}

fn internal_error() -> Error {
    error!(CL_OUT_OF_RESOURCES, "Adamant met an internal error")
}

#[cold]
fn report(path: &str, error: Error) -> cl_int {
    log::explain(path.rsplit("::").next().unwrap_or(path), &error);
    error.code
}

/// Begins a command from the arguments that every one has.
pub fn enqueue(queue: &Arc<Queue>, count: cl_uint, wait_list: Handles<Event>) -> Result<Enqueue> {
    let invalid = |cause: Error| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", cause.reason);
    queue.after(wait_list.get(count).map_err(invalid)?)
}

/// Hands the application a command's event, if it wants one.
pub fn give_event(event: Arc<Event>, to: Out<cl_event>) {
    if !to.is_null() {
        to.set(give(event));
    }
}

macro_rules! shapes {
    ($($shape:ident $make:ident,)*) => {$(
        /// `Signature` is the C function's type, and `Parameters` are the entry point's.
        pub trait $shape<Signature, Parameters> {
            const SHIM: Signature;
        }

        pub const fn $make<F: $shape<S, P> + Copy, S, P>(_: F) -> Option<S> {
            Some(F::SHIM)
        }
    )*};
}
shapes!(Direct direct, Creating creating, Query query, Command command,);

/// A function of an extension or optional feature that Adamant does not have.
pub trait Absent {
    const SHIM: Self;
}

pub const fn absent<S: Absent>() -> Option<S> {
    Some(S::SHIM)
}

fn refuse() -> cl_int {
    let reason = "pipes, device queues, graphics sharing and unlisted extensions are absent";
    report("a call", error!(CL_INVALID_OPERATION, "{reason}"))
}

/// Implements each shape for these parameters, and again for each tail of them.
macro_rules! arities {
    () => { arities!(@for); };
    ($a0:ident $C0:ident $P0:ident, $($a:ident $C:ident $P:ident,)*) => {
        arities!(@for $a0 $C0 $P0, $($a $C $P,)*);
        arities!($($a $C $P,)*);
    };
    (@for $($a:ident $C:ident $P:ident,)*) => {
        impl<F, R, S, $($C, $P),*> Direct<unsafe extern "C" fn($($C),*) -> S, ($($P,)*)> for F
        where
            F: Fn($($P),*) -> Result<R> + Copy, R: IntoC<S>, S: Status, $($P: FromC<$C>),*
        {
            const SHIM: unsafe extern "C" fn($($C),*) -> S = {
                unsafe extern "C" fn shim<F, R, S, $($C, $P),*>($($a: $C),*) -> S
                where
                    F: Fn($($P),*) -> Result<R> + Copy, R: IntoC<S>, S: Status, $($P: FromC<$C>),*
                {
                    // SAFETY: these are the application's arguments.
                    run(|entry: F| entry($(unsafe { $P::from_c($a) }?),*)).0
                }
                shim::<F, R, S, $($C, $P),*>
            };
        }

        impl<F, R, $($C, $P),*>
            Creating<unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void, ($($P,)*)> for F
        where
            F: Fn($($P),*) -> Result<R> + Copy, R: IntoC<*mut c_void>, $($P: FromC<$C>),*
        {
            const SHIM: unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void = {
                unsafe extern "C" fn shim<F, R, $($C, $P),*>(
                    $($a: $C,)* status: *mut cl_int,
                ) -> *mut c_void
                where
                    F: Fn($($P),*) -> Result<R> + Copy, R: IntoC<*mut c_void>, $($P: FromC<$C>),*
                {
                    // SAFETY: these are the application's arguments.
                    let (value, code) = run(|entry: F| entry($(unsafe { $P::from_c($a) }?),*));
                    Out(status).set(code);
                    value
                }
                shim::<F, R, $($C, $P),*>
            };
        }

        impl<F, $($C, $P),*>
            Query<unsafe extern "C" fn($($C,)* usize, *mut c_void, *mut usize) -> cl_int, ($($P,)*)>
            for F
        where
            F: Fn($($P,)* Reply) -> Result + Copy, $($P: FromC<$C>),*
        {
            const SHIM: unsafe extern "C" fn($($C,)* usize, *mut c_void, *mut usize) -> cl_int = {
                unsafe extern "C" fn shim<F, $($C, $P),*>(
                    $($a: $C,)* room: usize, value: *mut c_void, size: *mut usize,
                ) -> cl_int
                where
                    F: Fn($($P,)* Reply) -> Result + Copy, $($P: FromC<$C>),*
                {
                    // SAFETY: these are the application's arguments.
                    run(|entry: F| unsafe { entry($($P::from_c($a)?,)* Reply::new(room, value, size)) }).0
                }
                shim::<F, $($C, $P),*>
            };
        }

        impl<F, $($C, $P),*> Command<
            unsafe extern "C" fn(*mut c_void, $($C,)* cl_uint, *const cl_event, *mut cl_event) -> cl_int,
            ($($P,)*),
        > for F
        where
            F: Fn(Enqueue, $($P),*) -> Result<Arc<Event>> + Copy, $($P: FromC<$C>),*
        {
            const SHIM: unsafe extern "C" fn(
                *mut c_void, $($C,)* cl_uint, *const cl_event, *mut cl_event,
            ) -> cl_int = {
                unsafe extern "C" fn shim<F, $($C, $P),*>(
                    queue: *mut c_void, $($a: $C,)*
                    count: cl_uint, wait_list: *const cl_event, event: *mut cl_event,
                ) -> cl_int
                where
                    F: Fn(Enqueue, $($P),*) -> Result<Arc<Event>> + Copy, $($P: FromC<$C>),*
                {
                    // SAFETY: these are the application's arguments.
                    let submit = |entry: F| unsafe {
                        let command = enqueue(&Arc::from_c(queue)?, count, Handles::from_c(wait_list)?)?;
                        entry(command, $($P::from_c($a)?),*)
                    };
                    run(|entry| submit(entry).map(|made| give_event(made, Out(event)))).0
                }
                shim::<F, $($C, $P),*>
            };
        }

        impl<$($C),*> Absent for unsafe extern "C" fn($($C),*) -> cl_int {
            const SHIM: Self = {
                extern "C" fn shim<$($C),*>($(_: $C),*) -> cl_int {
                    refuse()
                }
                shim::<$($C),*>
            };
        }

        impl<$($C),*> Absent for unsafe extern "C" fn($($C,)* *mut cl_int) -> *mut c_void {
            const SHIM: Self = {
                unsafe extern "C" fn shim<$($C),*>($(_: $C,)* status: *mut cl_int) -> *mut c_void {
                    Out(status).set(refuse());
                    null_mut()
                }
                shim::<$($C),*>
            };
        }
    };
}
arities! {
    a1 C1 P1, a2 C2 P2, a3 C3 P3, a4 C4 P4, a5 C5 P5, a6 C6 P6, a7 C7 P7, a8 C8 P8, a9 C9 P9,
    a10 C10 P10, a11 C11 P11,
}
