//! The ids that Orca gives to terminals, runs, tasks and mail.

text_id! {
    /// A terminal pane. Orca also identifies a coordinator by this id.
    TerminalHandle,
    /// An orchestration run: one mailbox and its tasks.
    RunId,
    TaskId,
    /// One assignment of a task to a terminal.
    DispatchId,
    MessageId,
    /// A group of messages, which Orca repeats until the group is acknowledged.
    DeliveryId,
}
