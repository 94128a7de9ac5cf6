//! Every scenario, for every driver. `make test-clients` builds the drivers and the packages first.

mod calls;
mod crowds;
mod events;
mod losing;
mod merging;
mod moves;
mod package;
mod readers;
mod refusals;
mod resending;
mod sharing;
mod support;
mod waiting;

/// A test for each scenario and each value in its brackets, such as `go::calls::locks::Cluster`.
macro_rules! scenarios {
    ($($area:ident in $process:ident { $($scenario:ident $([$type:ident: $($value:ident)*])?,)* })*) => {$(
        mod $area {
            use super::$process as driver;
            $(scenarios!(@one $area $scenario $($type $($value)*)?);)*
        }
    )*};
    (@one $area:ident $scenario:ident) => {
        #[test]
        fn $scenario() {
            crate::$area::$scenario(&driver());
        }
    };
    (@one $area:ident $scenario:ident $type:ident $($value:ident)*) => {
        #[allow(non_snake_case)]
        mod $scenario {$(
            #[test]
            fn $value() {
                crate::$area::$scenario(&super::driver(), conformance::$type::$value);
            }
        )*}
    };
}

macro_rules! driver {
    ($program:literal) => {
        use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

        use conformance::Driver;

        fn shared_process() -> Arc<Driver> {
            static DRIVER: LazyLock<Arc<Driver>> = LazyLock::new(|| Driver::start($program, "shared").into());
            Arc::clone(&DRIVER)
        }

        /// For hundreds of callers. Several such scenarios would starve the others' renewals on a busy machine.
        fn process_alone() -> MutexGuard<'static, Driver> {
            static DRIVER: LazyLock<Mutex<Driver>> =
                LazyLock::new(|| Driver::start($program, "alone").into());
            DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
        }

        scenarios! {
            calls in shared_process {
                sales [Topology: Single Resp2 Sentinel Cluster],
                locks [Topology: Single Resp2 Sentinel Cluster],
                named_units [Topology: Resp2 Cluster],
                imports_and_periods [Topology: Resp2 Cluster],
            }
            crowds in process_alone {
                share_one_lock [Topology: Single Cluster],
                on_many_locks_hold_up_nothing [Topology: Single Sentinel Cluster],
            }
            events in shared_process {
                are_typed [Topology: Single Resp2 Sentinel Cluster],
                are_acknowledged_after_the_handler,
                of_a_dead_worker_are_taken_over,
                wait_for_replicas_with_no_setting,
                are_trimmed_only_when_every_group_is_done [Topology: Single Resp2 Cluster],
            }
            losing in shared_process {
                a_deleted_lock_is_reported,
                a_silent_server_is_reported_before_the_lease_ends,
                reentry_reports_a_lost_lock,
                release_reports_a_lost_lock,
                lost_replies_leave_nothing_held,
                closing_ends_the_renewals,
                renewals_stop_after_the_longest_time,
            }
            merging in process_alone {
                each_caller_gets_its_own_outcome,
                a_crowd_is_split_into_batches,
                holds_and_queues_stay_apart,
                a_mistake_fails_one_caller,
                a_cancellation_leaves_the_others,
                load_is_counted_exactly,
            }
            moves in shared_process {
                purchases_are_made_once [Move: Reconnect Failover SentinelFailover SentinelCrash
                    SentinelEarlyReturn SentinelRestart ClusterFailover ClusterCrash Reshard],
                locks_stay_held [Move: Reconnect Failover SentinelFailover SentinelCrash
                    SentinelEarlyReturn ClusterFailover ClusterCrash Reshard],
                a_failover_is_followed_past_a_dead_sentinel,
                a_lone_primary_restarts_empty,
            }
            readers in shared_process {
                reach_new_events_past_slow_failures,
                take_batches_and_move_a_bad_event,
                hand_back_their_events_when_stopped,
                resume_their_own_events_after_a_crash [Topology: Single Resp2],
                serve_many_streams_cheaply [Topology: Single Cluster],
            }
            refusals in process_alone {
                pass_for_buyers_and_readers [Trouble: Busy Misconf Readonly MaxClients Oom],
                make_a_crowd_back_off_as_a_whole,
                for_lost_writes_last_until_recovery,
                for_lost_writes_keep_a_waiter_whose_reply_was_lost,
            }
            resending in shared_process {
                a_lost_reply_is_made_good,
                a_silent_server_leaves_it_unknown,
                an_error_after_a_lost_reply_is_no_refusal,
                unreplicated_writes_are_resent [Topology: Pair Cluster],
                unreplicated_writes_end_as_unknown [Topology: Pair Cluster],
                a_dropped_held_reply_is_made_good [Topology: Pair Sentinel Cluster],
                a_counter_is_never_taken_twice,
                a_call_has_its_own_deadline,
            }
            sharing in process_alone {
                one_wait_serves_every_kind_of_write [Topology: Pair Cluster],
            }
            waiting in shared_process {
                outlasts_the_timeout_and_the_lease,
                keeps_its_place_for_a_minute,
                outlives_a_silent_connection,
                uses_the_clients_database,
                a_cancelled_waiter_leaves_the_queue [Topology: Single Cluster],
                a_cancellation_races_the_grant,
                a_cancellation_meets_a_delayed_grant,
                a_cancellation_overtakes_its_request,
            }
        }
    };
}

/// The scenarios in which a client's versions differ, for the oldest that a library supports.
macro_rules! oldest_driver {
    ($program:literal) => {
        use std::sync::{Arc, LazyLock};

        use conformance::Driver;

        fn shared_process() -> Arc<Driver> {
            static DRIVER: LazyLock<Arc<Driver>> = LazyLock::new(|| Driver::start($program, "shared").into());
            Arc::clone(&DRIVER)
        }

        scenarios! {
            calls in shared_process { locks [Topology: Single], named_units [Topology: Resp2 Cluster], }
            merging in shared_process { a_mistake_fails_one_caller, }
            moves in shared_process { purchases_are_made_once [Move: SentinelFailover ClusterCrash Reshard], }
            readers in shared_process { resume_their_own_events_after_a_crash [Topology: Single], }
            events in shared_process { are_trimmed_only_when_every_group_is_done [Topology: Cluster], }
            resending in shared_process {
                a_dropped_held_reply_is_made_good [Topology: Pair],
                a_counter_is_never_taken_twice,
            }
        }
    };
}

macro_rules! package {
    ($folder:literal) => {
        #[test]
        fn the_package_sells_a_unit() {
            crate::package::sells_a_unit($folder);
        }
    };
}

mod go {
    driver!("go/driver");
    mod oldest {
        oldest_driver!("go/driver-oldest");
    }
    package!("go");
}

mod java {
    driver!("java/driver");
    mod oldest {
        oldest_driver!("java/driver-oldest");
    }
    package!("java");
}

mod node {
    mod redis {
        driver!("node/driver");
    }
    mod redis_oldest {
        oldest_driver!("node/driver-oldest");
    }
    mod ioredis {
        driver!("node/driver-ioredis");
    }
    mod ioredis_oldest {
        oldest_driver!("node/driver-ioredis-oldest");
    }
    package!("node");
}

mod python {
    mod asyncio {
        driver!("python/driver-asyncio");
    }
    mod sync {
        driver!("python/driver-sync");
    }
    mod asyncio_oldest {
        oldest_driver!("python/driver-asyncio-oldest");
    }
    mod sync_oldest {
        oldest_driver!("python/driver-sync-oldest");
    }
    package!("python");
}
