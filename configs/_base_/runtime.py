default_scope = "mmdet"
randomness = dict(seed=0)
default_hooks = dict(
    checkpoint=dict(type="LastCheckpointHook", minutes=2),
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
)
log_processor = dict(by_epoch=False, window_size=50)
