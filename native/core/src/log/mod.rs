pub struct LogCache;
